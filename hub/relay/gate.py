"""The one gate for actions: limits, permission, rules, budget, echo, record, and exactly one answer.

An action can wait in three queues: for the send budget, for an upstream that is away, and in its link's lane
while a rule prepares it or an earlier one.
The rules are applied when it comes, and again each time that it leaves one of them.
"""

import asyncio
import re
import time
from collections import Counter, deque
from typing import TYPE_CHECKING

import msgspec

from hub.action import Action, Origin, Respond, Status
from hub.onebot import classes, quick
from hub.onebot.classes import POSTS
from hub.onebot.codec import Json, as_object, loads_object, split
from hub.onebot.replies import ActionError, Reply, Retcode
from hub.onebot.requests import BadRequestError, Request, parse_request, request_frame
from hub.records import ActionRecord, OutcomeRecord
from hub.relay.budget import SendBudget
from hub.relay.echoes import Echoes
from hub.relay.link import LinkOrigin
from hub.relay.permit import Permit
from hub.relay.rules import Preparation
from storage.background import spawn
from storage.log import get_logger
from storage.section import MIB

if TYPE_CHECKING:
    from hub.relay.account import Account

log = get_logger(__name__)

MAX_PENDING_BYTES = 256 * MIB
LONGEST_TIMEOUT_S = 1800
LONGEST_PREPARATION_S = 20
_ECHO_BYTES = 40
_MAY_HAVE_RUN = "It may have been carried out, and is not sent again"
# NapCat reports any error in the last step of a forward, a timeout too, as "res_id … failed" or "unreadable".
_POST_UNCONFIRMED = re.compile("timeout|timed out|超时|发送转发消息（res_id", re.IGNORECASE)
_FORWARD_UNCONFIRMED = "消息体无法解析"


class Gate:
    """Takes every action of one account, whoever sends it, and sees that it is answered once."""

    def __init__(self, account: "Account") -> None:
        self._account = account
        self._loop = account.loop
        self._echoes: Echoes[Action] = Echoes()
        self._budget: SendBudget[Action] = SendBudget()
        self._budget_timer: asyncio.TimerHandle | None = None
        self._waiting: dict[Action, None] = {}
        self._lanes: dict[str, deque[Action]] = {}
        """By link: the action that is being prepared, and those behind it."""
        self.posts: Counter[str] = Counter()
        """How many posts each bot has asked for, over any of its links."""

    @property
    def pending(self) -> int:
        in_lanes = sum(not action.answered for lane in self._lanes.values() for action in lane)
        return len(self._echoes) + len(self._budget) + len(self._waiting) + in_lanes

    async def call(self, origin: Origin, name: str, params: Json) -> Json:
        """Send an action for a part of the hub. Return the whole reply, or the last frame of a stream."""
        _, reply = await self.perform(origin, name, params)
        return loads_object(reply.frame(None))

    async def perform(
        self, origin: Origin, name: str, params: Json, cause: int | None = None
    ) -> tuple[Status, Reply]:
        """Send an action, and return how it ended. `cause` is the number of the message that it answers."""
        answer: asyncio.Future[bytes] = self._loop.create_future()

        def respond(frame: bytes, is_last: bool) -> None:
            if is_last and not answer.done():
                answer.set_result(frame)

        action = self.submit(origin, request_frame(name, params), respond, cause=cause)
        reply = Reply(split(await answer))
        return (action and action.status) or "refused", reply

    def submit(
        self,
        origin: Origin,
        frame: bytes,
        respond: Respond,
        parent: Action | None = None,
        cause: int | None = None,
    ) -> Action | None:
        """Take an action's frame. `respond` is given its one answer, at once or later."""
        try:
            request = parse_request(frame)
        except BadRequestError as error:
            self._account.record_frame(origin.link, "in", "invalid", frame)
            self.reject(origin, Retcode.BAD_REQUEST, str(error), respond, error.echo)
            return None
        action = Action(
            request, origin, respond, len(frame), parent=parent, cause=cause, probe=origin.probe_only
        )
        record = ActionRecord(account=self._account.self_id, link=origin.link, action=action, frame=frame)
        self._account.stream.publish(record)
        action.seq, action.time, action.tick = record.seq, record.time, record.tick
        origin.pending += 1
        origin.pending_bytes += action.size
        try:
            self._admit(action)
        except Exception as error:
            self._refuse(action, error)
        if not action.probe:
            origin.actions += 1
            origin.last_action = record.time
        return action

    def reject(
        self, origin: Origin, retcode: Retcode, reason: str, respond: Respond, echo: msgspec.Raw | None = None
    ) -> None:
        """Answer a frame that is not a valid action."""
        if not origin.probe_only:
            origin.errors += 1
        frame = Reply.failure(retcode, f"onebot-hub: {reason}").frame(echo)
        self._account.record_frame(origin.link, "out", "reply", frame)
        self._account.stream.warn_rarely("malformed", origin.link, reason)
        respond(frame, True)

    def take_reply(self, frame: bytes, echo: object) -> None:
        """Give upstream's reply to the action that has this echo."""
        self._account.vitals.unanswered.clear()
        action = self._echoes.find(echo)
        secret = not self._echoes.is_harmless(echo)
        upstream = self._account.name
        if action is None:
            self._account.record_frame(upstream, "in", "reply.orphan", frame, secret=secret)
            return
        self._account.record_frame(upstream, "in", "reply", frame, action.seq, secret)
        reply = Reply(split(frame))
        if action.request.verb in classes.STREAMS and reply.is_partial:
            part = reply.frame(action.request.echo)
            self._account.record_frame(action.origin.link, "out", "reply", part, action.seq)
            self._start_clock(action, str(echo))
            action.respond(part, False)
            return
        self._echoes.release(str(echo))
        # NapCat gives up waiting for QQ's confirmation while the message often still arrives.
        failure: Status = "unknown" if reply.failed and _may_have_run(action, reply) else "failed"
        self._answer(action, reply, failure if reply.failed else "ok")
        if not reply.failed:
            self._account.relay.rules.action_succeeded(self._account, action, reply)
        elif failure == "failed":
            self._account.relay.rules.action_failed(self._account, action, reply)

    def upstream_ready(self) -> None:
        """Send the actions that waited for upstream, if the rules still allow them."""
        waiting, self._waiting = self._waiting, {}
        for action in waiting:
            self._resume(action)

    def upstream_lost(self, reason: str) -> None:
        """Answer the actions that were sent with an unknown outcome. They are never sent again."""
        for action in self._echoes.release_all():
            text = f"upstream was lost before it answered ({reason}). {_MAY_HAVE_RUN}"
            self._fail(action, "unknown", Retcode.UPSTREAM_LOST, text)

    def refuse_unsent(self, reason: str) -> None:
        """Refuse the actions that wait in any queue."""
        waiting, self._waiting = self._waiting, {}
        in_lanes = [action for lane in self._lanes.values() for action in lane]
        for action in [*waiting, *in_lanes, *self._budget.clear()]:
            self._fail(action, "refused", Retcode.UPSTREAM_AWAY, f"not sent: {reason}")

    def _admit(self, action: Action) -> None:
        account, origin, request = self._account, action.origin, action.request
        if isinstance(origin, LinkOrigin) and origin.rewriter and action.parent is None:
            origin.rewriter.request(request)
        action.chat = next(iter(request.chats), "")
        account.relay.rules.action_arrived(account, action)
        limits = account.config.limits
        if origin.pending > limits.pending_actions or origin.pending_bytes > MAX_PENDING_BYTES:
            most = f"{limits.pending_actions} actions or {MAX_PENDING_BYTES // MIB} MiB"
            raise ActionError(Retcode.TOO_MANY, f"this link already has {most} pending")
        if request.verb == classes.QUICK_OPERATION:
            self._expand(action)
            return
        if not self._apply_rules(action):
            return
        self._check_size(action.request)
        if request.verb in POSTS:
            self.posts[origin.bot] += 1
            self._spend(action)
        else:
            self._send(action)

    def _check_size(self, request: Request) -> None:
        most_mib = self._account.max_action_mib
        if request.size + _ECHO_BYTES > most_mib * MIB:
            size = f"{request.size / MIB:.1f} MiB, and upstream takes {most_mib:g} MiB at most"
            reason = f"the action is too large: {size}. Send a URL or a path instead"
            raise ActionError(Retcode.TOO_LARGE, reason)

    def _apply_rules(self, action: Action) -> bool:
        """Return whether the action may go upstream. If not, it has been answered, or this raises."""
        noted = action.rewrites
        action.undo_rewrites()  # or an action that has waited would be rewritten twice
        account, origin, request = self._account, action.origin, action.request
        if permit := self._permit_of(origin):
            permit.check(request, account.made_up if action.probe else ())
            if permit.chats:  # upstream must not read duplicate keys otherwise than we did
                request.replace_params(request.params)
        reply = account.relay.rules.decide_action(account, action)
        for rule, reason in action.rewrites:
            if (rule, reason) not in noted:
                account.record_note(origin.link, "rewritten", reason, [action.seq], reason=rule)
        if reply:
            self._answer(action, reply, "captured")
        return not action.answered

    def _permit_of(self, origin: Origin) -> Permit | None:
        """Return the permit of the link as it is now: a reload may have replaced the one that asked."""
        if not isinstance(origin, LinkOrigin):
            return None
        link = self._account.links.get(origin.link)
        return link.origin.permit if link else origin.permit

    def _resume(self, action: Action) -> None:
        """Pass on an action that leaves a queue, if the rules of this moment still allow it."""
        try:
            if self._may_still_go(action):
                self._send(action)
        except Exception as error:
            self._refuse(action, error)

    def _may_still_go(self, action: Action) -> bool:
        """Do as `_apply_rules` does, for an action that has waited."""
        origin = action.origin
        link = self._account.links.get(origin.link)
        if action.answered:
            return False
        if origin.is_bot and not origin.probe_only and (link is None or link.config.probe_only):
            raise ActionError(Retcode.FORBIDDEN, "not allowed: its link was closed while it waited")
        if not self._apply_rules(action):
            return False
        self._check_size(action.request)
        return True

    def _spend(self, post: Action) -> None:
        budget = self._account.config.send_budget
        if budget.per_chat or budget.per_account or len(self._budget):
            self._budget.enqueue(post, post.chat, self._loop.time())
            self._spend_budget()
        else:
            self._send(post)

    def _expand(self, action: Action) -> None:
        """Submit a quick operation as the plain actions that it stands for, and answer it once."""
        params = action.request.params
        parts = quick.expand(as_object(params.get("context")), as_object(params.get("operation")))
        replies: list[Reply] = []

        def collect(frame: bytes, is_last: bool) -> None:
            replies.append(Reply(split(frame)))
            if len(replies) == len(parts):
                failure = next((reply for reply in replies if reply.failed), None)
                self._answer(action, failure or Reply.success(), "failed" if failure else "ok")

        if not parts:
            self._answer(action, Reply.success(), "ok")
        for name, part in parts:
            self.submit(action.origin, request_frame(name, part), collect, parent=action)

    def _spend_budget(self) -> None:
        config, now = self._account.config.send_budget, self._loop.time()
        released, refused = self._budget.advance(config, now)
        if self._budget_timer:
            self._budget_timer.cancel()
        if (when := self._budget.next_change(config)) is not None:
            self._budget_timer = self._loop.call_later(max(when - now, 0.005), self._spend_budget)
        for action in released:
            self._resume(action)
        for action in refused:
            reason = f"not sent: the send budget had no room within {config.max_wait_s:g} s"
            self._fail(action, "refused", Retcode.TOO_MANY, reason)

    def _send(self, action: Action) -> None:
        link = action.origin.link
        if link in self._lanes:
            self._lanes[link].append(action)
        elif self._can_write and self._account.relay.rules.prepare_action(self._account, action):
            self._lanes[link] = deque([action])
            spawn(f"preparing the actions of {link}", self._work_off(link))
        else:
            self._write(action, action.request)

    @property
    def _can_write(self) -> bool:
        upstream = self._account.upstream
        return upstream is not None and upstream.takes_actions and upstream.unsent_bytes <= MAX_PENDING_BYTES

    async def _work_off(self, link: str) -> None:
        """Send a lane's actions in order. Only the first is prepared, so only its files are in memory."""
        account, lane = self._account, self._lanes[link]
        while lane:
            action = lane[0]
            try:
                if self._may_still_go(action):
                    found = account.relay.rules.prepare_action(account, action) if self._can_write else None
                    if found is None:
                        self._write(action, action.request)
                    elif not await self._prepare_and_write(action, *found):
                        continue
            except Exception as error:
                self._refuse(action, error)
            lane.popleft()
        del self._lanes[link]

    async def _prepare_and_write(self, action: Action, rule: str, work: Preparation) -> bool:
        """Return False if the rules have changed the action meanwhile, so that the work is out of date."""
        params = action.request.params
        try:
            async with asyncio.timeout(LONGEST_PREPARATION_S):
                prepared = await work()
        except TimeoutError:
            reason = f"not sent: the rule {rule} did not have it ready within {LONGEST_PREPARATION_S} s"
            raise ActionError(Retcode.FAILED, reason) from None
        if not self._may_still_go(action) or action.request.params != params:
            return False
        self._check_size(request := action.request.with_params(prepared.params))
        if self._can_write:
            self._account.record_note(action.origin.link, "rewritten", prepared.reason, [action.seq], rule)
        self._write(action, request)
        return True

    def _write(self, action: Action, request: Request) -> None:
        account, upstream = self._account, self._account.upstream
        if upstream is None or not upstream.takes_actions:
            self._waiting[action] = None
            wait_s = account.config.limits.upstream_wait_s
            action.set_timer(self._loop.call_later(wait_s, self._give_up, action))
        elif upstream.unsent_bytes > MAX_PENDING_BYTES:
            self._fail(action, "refused", Retcode.UPSTREAM_AWAY, "not sent: upstream has stopped reading")
        else:
            echo = self._echoes.issue(action, secret=action.has_secret_reply)
            frame = request.frame(echo)
            is_secret = request.verb in classes.SECRET_REQUESTS
            account.record_frame(account.name, "out", "action", frame, action.seq, is_secret)
            self._start_clock(action, echo)
            if not request.moves_media:  # which may rightly take minutes
                account.vitals.asked(time.monotonic())
            upstream.send(frame)

    def _give_up(self, action: Action) -> None:
        del self._waiting[action]
        reason = f"not sent: upstream {self._account.name} is not connected"
        self._fail(action, "refused", Retcode.UPSTREAM_AWAY, reason)

    def _start_clock(self, action: Action, echo: str) -> None:
        limits, request = self._account.config.limits, action.request
        timeout_s = limits.transfer_timeout_s if request.moves_media else limits.action_timeout_s
        timeout_s = max(timeout_s, _asked_timeout_s(request))
        action.set_timer(self._loop.call_later(timeout_s, self._time_out, action, echo, timeout_s))

    def _time_out(self, action: Action, echo: str, timeout_s: float) -> None:
        self._echoes.release(echo)
        reason = f"timeout: upstream did not answer within {timeout_s:g} s. {_MAY_HAVE_RUN}"
        self._fail(action, "unknown", Retcode.TIMEOUT, reason)

    def _refuse(self, action: Action, error: Exception) -> None:
        if isinstance(error, ActionError):
            self._fail(action, "refused", error.retcode, str(error))
            return
        log.error(
            "could not handle an action", link=action.origin.link, action=action.request.name, exc_info=error
        )
        self._fail(action, "refused", Retcode.INTERNAL, "an error in the hub; see its log")

    def _fail(self, action: Action, status: Status, retcode: Retcode, reason: str) -> None:
        self._answer(action, Reply.failure(retcode, f"onebot-hub: {reason}"), status)

    def _answer(self, action: Action, reply: Reply, status: Status) -> None:
        if action.answered:
            return
        origin, request = action.origin, action.request
        if permit := self._permit_of(origin):
            whole, reply = reply, permit.confine(request, reply)
            if reply.failed and not whole.failed:
                status = "unknown" if request.verb in POSTS else "failed"
            elif reply is not whole:
                text = f"the reply to {request.verb} was cut down to the chats of this link's filter"
                self._account.record_note(origin.link, "narrowed", text, [action.seq], reason="filtered")
        link = origin if isinstance(origin, LinkOrigin) else None
        shown = link.rewriter.reply(reply) if link and link.rewriter and action.parent is None else reply
        frame = shown.frame(request.echo)
        if link and link.max_reply_bytes and len(frame) > link.max_reply_bytes:
            reason = f"onebot-hub: the reply is {len(frame) / MIB:.1f} MiB, over this link's max_frame_mib"
            reply, status = Reply.failure(Retcode.TOO_LARGE, reason), "failed"
            frame = reply.frame(request.echo)
        action.status = status
        action.set_timer(None)
        origin.pending -= 1
        origin.pending_bytes -= action.size
        failed = status not in ("ok", "captured")
        record = OutcomeRecord(
            account=self._account.self_id,
            link=origin.link,
            action=action,
            frame=frame,
            status=status,
            retcode=reply.retcode,
            reason=reply.reason if failed else "",
            message_id=reply.message_id if request.verb in POSTS else None,
        )
        self._account.fan_out()  # events that came before this reply stay before it
        action.respond(frame, True)
        self._account.stream.publish(record)
        if not action.probe:
            if failed:
                origin.errors += 1
            origin.latencies_ms.append((record.tick - action.tick) * 1000)


def _asked_timeout_s(request: Request) -> float:
    """Return the timeout that the bot asked for: NoneBot's `_timeout` (s), or NapCat's `timeout` (ms)."""
    seconds = 0.0
    for key, per_second in (("_timeout", 1), ("timeout", 1000)):
        if type(value := request.params.get(key, 0)) in (int, float):
            seconds = max(seconds, min(value, LONGEST_TIMEOUT_S * per_second) / per_second)
    return seconds


def _may_have_run(action: Action, reply: Reply) -> bool:
    """Return whether upstream's failure leaves open that the action was carried out."""
    if reply.retcode in (Retcode.UPSTREAM_LOST, Retcode.TIMEOUT):  # from the official upstream or another hub
        return True
    request, reason = action.request, reply.reason
    has_nodes = any(item["type"] == "node" for item in request.segments)
    is_forward = has_nodes or request.verb in classes.FORWARD_SENDS
    return request.verb in POSTS and bool(
        _POST_UNCONFIRMED.search(reason) or (is_forward and _FORWARD_UNCONFIRMED in reason)
    )
