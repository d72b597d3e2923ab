"""Sends a message: every upload first, then each part as a reply where one is left. Nothing goes twice."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from weakref import WeakValueDictionary

from hub.config import UpstreamConfig
from hub.onebot.codec import Json, as_object
from hub.onebot.message import Segment, quoted, text_segment
from hub.onebot.replies import ActionError, Retcode
from hub.upstreams.official import errors, media
from hub.upstreams.official.api import Api, Target
from hub.upstreams.official.directory import SELF, Directory
from hub.upstreams.official.errors import OutcomeUnknownError, PlatformError
from hub.upstreams.official.messages import KeptMessage, Messages, target_of
from hub.upstreams.official.parts import MessagePart, lay_out
from hub.upstreams.official.uploads import upload
from hub.upstreams.official.values import as_handle
from hub.upstreams.official.windows import Windows

_TEXT, _MARKDOWN, _MEDIA = 0, 2, 7
_MOST_ATTEMPTS = 30
"""For one part, each after a refusal that names the window or the `msg_seq`."""
RETRY_AFTER_S = (0.3, 1.0)


class PartlySentError(ActionError):
    """With the retcode of an unknown outcome, which tells bots and ledgers that it must not be repeated."""

    def __init__(self, number: str, reason: str) -> None:
        super().__init__(Retcode.UPSTREAM_LOST, reason)
        self.number = number


@dataclass
class _Send:
    target: Target
    deadline: float
    """On the loop's clock. The bot is then told of a timeout, so no part may start later."""
    parts: deque[MessagePart]
    quote: str = ""
    preferred_window: str = ""
    uploads: dict[int, str] = field(default_factory=dict)
    """By the identity of the segment."""
    may_upload_again: bool = True
    arrived: list[Segment] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)
    refs: list[str] = field(default_factory=list)


class Sender:
    def __init__(
        self,
        api: Api,
        directory: Directory,
        messages: Messages,
        windows: Windows,
        config: Callable[[], UpstreamConfig],
    ) -> None:
        self._api, self._directory, self._messages, self._windows = api, directory, messages, windows
        self._config = config
        self._turns: WeakValueDictionary[Target, asyncio.Lock] = WeakValueDictionary()
        self._under_way: dict[asyncio.Future[None], Target] = {}

    async def send(self, target: Target, segments: list[Segment], deadline: float) -> str:
        """Send a message and return its number, or raise ActionError."""
        parts = lay_out(segments, self._config(), partial(self._person, target))
        send = _Send(target, deadline, deque(parts))
        original = self._messages.get(quoted(segments))
        if original and target_of(original) == target:
            send.quote = next((ref for ref in original["refs"] if not ref.startswith("TMP_")), "")
            send.preferred_window = next(iter(original["ids"]), "")
        ahead = [ended for ended, chat in self._under_way.items() if chat == target]
        self._under_way[ended := asyncio.get_running_loop().create_future()] = target
        try:
            await self._deliver(send, ahead)
        finally:
            del self._under_way[ended]
            ended.set_result(None)
        return self._remember(send, segments)

    async def _deliver(self, send: _Send, ahead: list[asyncio.Future[None]]) -> None:
        try:
            for part in send.parts:
                await self._upload(send, part)
        except ActionError as error:
            raise ActionError(error.retcode, f"nothing was sent: {error}") from None
        if ahead:  # not to the end of its time: out of order is better than lost behind a long upload
            await asyncio.wait(ahead, timeout=(send.deadline - asyncio.get_running_loop().time()) / 2)
        try:
            # One at a time in a chat, so that the parts of a message stay together.
            async with self._turns.setdefault(send.target, asyncio.Lock()):
                while send.parts:
                    await self._send_next(send)
        except ActionError as error:
            text = str(error)
            if isinstance(error, OutcomeUnknownError):
                text += ". It may have been sent, and is not sent again"
            if send.ids:
                total, number = len(send.ids) + len(send.parts), self._remember(send, send.arrived)
                text = f"only {len(send.ids)} of {total} parts arrived (as message {number}): {text}"
                raise PartlySentError(number, text) from None
            raise ActionError(error.retcode, text) from None

    async def _upload(self, send: _Send, part: MessagePart) -> None:
        if part.media is None:
            return
        what = f"the {part.media['type']} could not be uploaded"
        try:
            async with asyncio.timeout_at(send.deadline):
                loaded = await media.load(part.media, self._config())
                send.uploads[id(part.media)] = await upload(self._api, send.target, loaded, send.deadline)
        except TimeoutError:
            raise ActionError(Retcode.FAILED, f"{what} in time") from None
        except ActionError as error:
            # Whatever became of the upload, it is certain that the message was not sent.
            retcode = Retcode.FAILED if isinstance(error, OutcomeUnknownError) else error.retcode
            raise ActionError(retcode, f"{what}: {error}") from None

    async def _send_next(self, send: _Send) -> None:
        """Take the first part off the queue, or puts in its place a form that the platform may take."""
        part = send.parts[0]
        try:
            answer = await self._post(send, self._body(send, part))
        except PlatformError as error:
            if error.has(errors.NO_MARKDOWN) and part.markdown:
                send.parts[0] = replace(part, markdown="")
            elif error.has(errors.TOO_LONG) and (halves := part.halves()):
                send.parts.popleft()
                send.parts.extendleft(reversed(halves))
            elif error.has(errors.STALE_UPLOAD) and send.may_upload_again:
                send.may_upload_again = False
                await self._upload(send, part)
            else:
                raise
            return
        if not (platform_id := as_handle(answer.get("id"))):
            raise OutcomeUnknownError("the platform's answer names no message")
        send.parts.popleft()
        if part.text:
            send.arrived.append(text_segment(part.text))
        if part.media:
            send.arrived.append(part.media)
        send.ids.append(platform_id)
        if ref := as_handle(as_object(answer.get("ext_info")).get("ref_idx")):
            send.refs.append(ref)

    def _body(self, send: _Send, part: MessagePart) -> Json:
        body: Json = {"msg_type": _TEXT, "content": part.text}
        if part.media is not None:
            file = {"file_info": send.uploads[id(part.media)]}
            body = {"msg_type": _MEDIA, "content": part.text or " ", "media": file}
        elif part.markdown:
            body = {"msg_type": _MARKDOWN, "markdown": {"content": part.markdown}}
        if send.quote and not send.ids:
            body["message_reference"] = {"message_id": send.quote}
        return body

    async def _post(self, send: _Send, body: Json) -> Json:
        target, windows = send.target, self._windows
        for _ in range(_MOST_ATTEMPTS):
            window = windows.take(target, send.preferred_window)
            if window is None:
                return await self._post_active(send, body)
            try:
                return await self._call_in_window(send, body | window)
            except OutcomeUnknownError:
                raise
            except PlatformError as error:
                if error.has(errors.WINDOW_CLOSED):
                    windows.close(target, window)
                elif not error.has(errors.SEQ_USED):
                    windows.give_back(target, window)
                    raise
        raise PlatformError(f"the platform refused {_MOST_ATTEMPTS} reply windows or msg_seq values in a row")

    async def _post_active(self, send: _Send, body: Json) -> Json:
        why = f"no reply window is left ({self._windows.why_none(send.target)})"
        if not self._config().active_messages:
            raise PlatformError(f"{why}, and active_messages is off")
        try:
            return await self._call(send, body)
        except OutcomeUnknownError:
            raise
        except PlatformError as error:
            is_off = self._directory.refuses_active(send.target)
            switch = ", which this chat has switched off" if is_off else ""
            reason = f"{why}, so it was tried as an active message{switch}: {error}"
            raise PlatformError(reason, error.codes, error.status) from None

    async def _call_in_window(self, send: _Send, body: Json) -> Json:
        """Try again after a passing error, with the same `msg_id` and `msg_seq`.

        The platform takes that pair once. It promises no such thing for an `event_id` or an active message.
        """
        try:
            return await self._call(send, body)
        except OutcomeUnknownError as error:
            if not error.has(errors.SEND_FAILED) or "msg_id" not in body:
                raise
            first = error
        for delay_s in RETRY_AFTER_S:
            await asyncio.sleep(delay_s)
            try:
                return await self._call(send, body)
            except PlatformError as error:
                if not error.has(errors.SEND_FAILED):
                    break
        # Never a later refusal, which would lead on to another window while the first try may have arrived.
        raise first

    async def _call(self, send: _Send, body: Json) -> Json:
        return await self._api.call("POST", send.target.path("messages"), body, deadline=send.deadline)

    def _person(self, target: Target, number: str) -> tuple[str, str]:
        group = target.openid if target.kind == "group" else ""
        try:
            openid = self._directory.find_user(number, group)
        except ActionError:
            return "", ""
        return openid if group and openid != SELF else "", self._directory.name(openid, group)

    def _remember(self, send: _Send, segments: list[Segment]) -> str:
        message = KeptMessage(
            kind=send.target.kind,
            chat=send.target.openid,
            sender=SELF,
            name=self._directory.name(SELF),
            role=self._directory.role(SELF, send.target.openid),
            time=time.time(),
            segments=[media.without_content(item) for item in segments],
            ids=send.ids,
            refs=send.refs,
        )
        return self._messages.add(message)
