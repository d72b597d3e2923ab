"""Calls the model and its tools, step by step, for one run."""

import asyncio
import contextlib
import hashlib
import time
import zlib
from collections.abc import Awaitable, Callable
from typing import Literal

from agent.core import prompt
from agent.core.abilities import Abilities
from agent.core.chat_line import ChatLine
from agent.core.paying import Bill, estimate, paying
from agent.core.reply.parts import ReplyInput
from agent.core.reply.sending import reply
from agent.core.run import Run
from agent.core.run_record import RunState
from agent.core.tools.toolbox import Toolbox, rank_to_see, withdraw_results
from agent.core.transcript import tool_result, with_pictures
from agent.providers.models import Models
from agent.providers.types import Completion, ModelError
from hub.onebot.codec import Json
from hub.operations import OperationError, Rank
from storage.encoding import encode

_CUT_SHORT = '{"error":"the run was cut short; this may or may not have been done"}'

_REFUSALS = ("content_filter", "bad_request")
"""The failures that may be about the content. A filter with an unknown code looks like a bad request."""

Joining = Callable[[Rank], Awaitable[list[ChatLine]]]
"""Takes a rank, and returns the new lines of at least that rank which no bot has answered."""


class QuotaSpentError(Exception):
    """The chat's quota ran out before a model call."""


class ModelLoop:
    """The conversation with the model during one run."""

    def __init__(
        self, models: Models, abilities: Abilities, toolbox: Toolbox, run: Run, joining: Joining
    ) -> None:
        self._run, self._models, self._joining = run, models, joining
        self._abilities, self._toolbox = abilities, toolbox
        self._chat, self._transcript, self._record = run.chat, run.transcript, run.record
        self._unshown = list(run.batch)
        self._noted: list[tuple[Json, str]] = []
        """The messages of this run that carry notes, each with its text without them."""

    async def run(self) -> RunState:
        """Run to the end, and always leave the transcript usable. Raises ModelError and QuotaSpentError."""
        chat, transcript, record = self._chat, self._transcript, self._record
        more = [chat.account.limitations, *self._abilities.instructions(chat)]
        record.system = prompt.system_prompt(
            chat.persona[1], chat.id, chat.self_id, chat.config.speak_assistant_text, more
        )
        withdraw_results(self._run.batch, transcript)
        await self._make_room()
        before = list(transcript.messages), transcript.recent, dict(transcript.shown)
        record.earlier_messages = len(transcript.messages)
        try:
            await self._steps()
        except ModelError as error:
            if error.kind in _REFUSALS:
                # What was refused would be refused in every later request too.
                record.messages = transcript.messages[record.earlier_messages :]
                transcript.messages, transcript.recent, transcript.shown = before
                transcript.was_refused = True
                chat.context.extend(
                    ChatLine(record.id, time.time(), text, label="you") for text in record.said
                )
            raise
        finally:
            transcript.answer_open_calls(_CUT_SHORT)
            record.messages = record.messages or transcript.messages[record.earlier_messages :]
            chat.save_transcript(transcript)
        return "spoke" if record.said else "silent"

    async def _steps(self) -> None:
        run, transcript = self._run, self._transcript
        nudged, replies_before = False, 0
        for _ in range(self._chat.config.max_steps):
            if await self._show_news():
                replies_before = run.replies
            completion = await self._answer()
            if completion.text or completion.tool_calls:  # providers refuse an empty message in history
                transcript.messages.append(completion.message)
            if completion.tool_calls:
                async for call, result in self._toolbox.perform(run, completion.tool_calls):
                    transcript.messages.append(tool_result(call.id, result))
                continue
            is_unsaid = bool(completion.text.strip()) and run.replies == replies_before
            if is_unsaid and self._chat.config.speak_assistant_text:
                with contextlib.suppress(OperationError):
                    await reply(run, ReplyInput(text=completion.text), {})
            elif run.errand and run.errand.must_post and not run.replies and not nudged:
                nudged = True
                transcript.messages.append({"role": "user", "content": run.errand.nudge})
                continue
            elif is_unsaid and run.is_addressed and not nudged:
                nudged = True
                transcript.messages.append({"role": "user", "content": prompt.NUDGE})
                continue
            if run.errand or not await self._somebody_else_asks():
                return
        self._record.error = f"stopped at agent.max_steps, {self._chat.config.max_steps}"
        self._chat.waking.pending[:0] = self._unshown

    async def _show_news(self) -> bool:
        """Append what was said since the last step. Return whether any of it addresses the agent."""
        chat = self._chat
        await self._join()
        lines = sorted([*chat.context, *self._unshown, *self._run.awaited], key=lambda line: line.seq)
        is_addressed = any(line.address for line in self._unshown)
        if self._unshown or self._run.awaited:
            chat.context.clear()
            self._unshown, self._run.awaited = [], []
            notes = await self._abilities.enrich(self._run, lines)
            rendered = [line.render(chat.zone) for line in lines]
            self._transcript.remember(rendered)
            self._transcript.tell(prompt.news(rendered, notes, chat.now()), lines)
            self._run.shown += lines
            chat.shown.extend(lines)
            if notes:
                self._noted.append((self._transcript.messages[-1], prompt.news(rendered, [], chat.now())))
        return is_addressed

    async def _join(self) -> None:
        joined = [] if self._run.errand else await self._joining(self._least_to_join)
        self._run.batch += joined
        self._unshown += joined
        if joined:
            withdraw_results(joined, self._transcript)

    @property
    def _least_to_join(self) -> Rank:
        """The rank that may see all the run's tool results. Anybody lower waits for the next run."""
        return max((rank_to_see(use["result"]) for use in self._record.tools), default=Rank.MEMBER)

    async def _somebody_else_asks(self) -> bool:
        """Wait for a pending line that addresses the agent, and return whether it joined this run."""
        while (due := self._chat.waking.addressed_due(self._least_to_join)) is not None:
            await asyncio.sleep(max(due - time.monotonic(), 0.001))
            await self._join()
            if self._unshown:
                return True
        return False

    async def _answer(self) -> Completion:
        transcript, left_out = self._transcript, list[str]()
        while True:
            try:
                completion = await self._complete("answer", transcript.messages)
            except ModelError as error:
                if not (part := self._lighten(error)):
                    raise
                left_out.append(part)
                continue
            if left_out:
                self._chat.warn(
                    f"a request for {self._chat.id} was refused, and passed without "
                    f"{' and '.join(left_out)}. See run {self._record.id}"
                )
            transcript.was_refused, transcript.tokens = False, completion.context_tokens
            return completion

    def _lighten(self, error: ModelError) -> str:
        """Take out one more thing that the provider may object to. Return its name, or "" if none is left."""
        transcript, record, is_refusal = self._transcript, self._record, error.kind in _REFUSALS
        if error.kind == "bad_request" and transcript.pictures:
            transcript.drop_pictures()
            return "its pictures"
        if is_refusal and self._noted:
            # They stay marked as shown, so the next run does not bring them again.
            for message, bare in self._noted:
                message["content"] = bare
            self._noted = []
            return "the notes from memory"
        # If the last run was refused too, with other lines, the cause must be in the history.
        if record.earlier_messages and (
            error.kind == "context_length" or (is_refusal and transcript.was_refused)
        ):
            del transcript.messages[: record.earlier_messages]
            record.earlier_messages, transcript.recent, transcript.shown = 0, [], {}
            return "the earlier conversation"
        return ""

    async def _make_room(self) -> None:
        """Start the transcript afresh if it is too long, or was made for another model or other rules."""
        transcript, chat = self._transcript, self._chat
        rules = chat.is_trusted, self._abilities.visibility_rules()
        isolation = f"{zlib.crc32(repr(rules).encode()):08x}"
        # A model may refuse the reasoning fields that another has left in the transcript.
        is_outdated = (transcript.model, transcript.isolation) != (chat.model, isolation)
        if not is_outdated and transcript.size < chat.config.compact_at_tokens:
            return
        transcript.model, transcript.isolation = chat.model, isolation
        transcript.drop_recalled(chat.recalled)
        summary = ""
        if not is_outdated:
            with contextlib.suppress(ModelError):
                request = [*transcript.messages, {"role": "user", "content": prompt.SUMMARISE}]
                summary = (await self._complete("compaction", request)).text
        transcript.start_afresh(summary[:3000])

    async def _complete(self, purpose: Literal["answer", "compaction"], messages: list[Json]) -> Completion:
        chat, model = self._chat, self._transcript.model
        if chat.is_spent:
            raise QuotaSpentError
        messages = [{"role": "system", "content": self._record.system}, *messages]
        tools = self._toolbox.schemas(self._run)
        usual = estimate(chat, model, len(encode([messages, tools])), self._transcript.pictures)
        if self._transcript.pictures:
            messages = await asyncio.to_thread(with_pictures, messages, chat.blobs)
        async with paying(chat, self._run, purpose, Bill(model, usual)) as bill:
            completion = await self._models.complete(
                list(dict.fromkeys(filter(None, (model, chat.config.fallback_model)))),
                messages,
                tools,
                deadline_s=chat.config.deadline_s,
                cache_key=hashlib.sha256(chat.key.encode()).hexdigest()[:32],
            )
            bill.service, bill.usage = completion.model, completion.usage
            bill.problem = completion.passed_over
        return completion
