"""One chat's conversation with the model. It only grows, so that providers can cache its beginning."""

import base64
import re

import msgspec

from agent.core.chat_line import RECALLED, ChatLine
from hub.onebot.codec import Json
from storage.blobs import Blobs
from storage.encoding import encode
from storage.secrets import SECRETS

RECENT_LINES = 20
_BYTES_PER_TOKEN = 4
TOKENS_PER_PICTURE = 1200
_PICTURES = "_pictures"
"""The key of a stored message's pictures. It holds references, and each request gets the bytes."""


class Transcript(msgspec.Struct):
    model: str = ""
    messages: list[Json] = []
    tool_groups: list[str] = []
    """Loaded by `onebot_tools`. They stay until the next fresh start, since a change loses the cache."""
    recent: list[str] = []
    """The last lines of the chat as plain text, which is all that survives a fresh start."""
    tokens: int = 0
    """The size of the last request, as the provider counted it."""
    was_refused: bool = False
    shown: dict[str, int] = {}
    """The notes that it holds already, each with its version."""
    isolation: str = ""
    """A checksum of the rules under which notes were let in. When they change, it starts afresh."""

    @property
    def size(self) -> int:
        guess = len(encode(self.messages)) // _BYTES_PER_TOKEN + self.pictures * TOKENS_PER_PICTURE
        return max(self.tokens, guess)

    @property
    def pictures(self) -> int:
        return sum(len(message.get(_PICTURES, ())) for message in self.messages)

    def tell(self, text: str, lines: list[ChatLine]) -> None:
        """Append a user message, with the pictures of the lines that it shows."""
        pictures = [
            {"label": detail.label, "blob": detail.still}
            for line in lines
            for detail in line.details
            if detail.still
        ]
        self.messages.append({"role": "user", "content": text} | ({_PICTURES: pictures} if pictures else {}))

    def drop_pictures(self) -> None:
        for message in self.messages:
            if message.pop(_PICTURES, None):
                message["content"] += "\n(These pictures could not be shown to you after all.)"

    def remember(self, lines: list[str]) -> None:
        self.recent = [*self.recent, *(SECRETS.mask(line)[:300] for line in lines)][-RECENT_LINES:]

    def start_afresh(self, summary: str = "") -> None:
        """Drop all messages, and begin with the summary and the recent lines."""
        earlier = [f"Your summary of the conversation so far:\n{summary}"] if summary else []
        if self.recent:
            earlier.append("The last lines before now:\n" + "\n".join(self.recent))
        self.messages = [{"role": "user", "content": "\n\n".join(earlier)}] if earlier else []
        self.tool_groups, self.tokens, self.shown = [], 0, {}

    def drop_recalled(self, message_ids: list[str]) -> None:
        """Blank out these messages, and every tool result that names one of them."""
        if not (ids := "|".join(map(re.escape, message_ids))):
            return
        line = re.compile(rf"(^\d\d:\d\d| \+ quoting) #({ids})\b.*$", re.MULTILINE)
        self.recent = [text for text in self.recent if not line.search(text)]
        for message in self.messages:
            content = message.get("content")
            if message["role"] == "user" and isinstance(content, str):
                message["content"] = line.sub(RECALLED, content)
            elif message["role"] == "tool" and re.search(rf"\b({ids})\b", str(content)):
                message["content"] = RECALLED

    def answer_open_calls(self, result: str) -> None:
        """Give this result to each call that has none, since providers refuse an unanswered call."""
        answered = set()
        for message in reversed(self.messages):
            if message["role"] != "tool":
                called = [call["id"] for call in message.get("tool_calls") or ()]
                self.messages += [tool_result(one, result) for one in called if one not in answered]
                return
            answered.add(message["tool_call_id"])


def with_pictures(messages: list[Json], blobs: Blobs) -> list[Json]:
    """Return the messages with the pictures that their text still mentions. This blocks."""
    return [
        message | {"content": _parts(message, blobs)} if message.get(_PICTURES) else message
        for message in messages
    ]


def _parts(message: Json, blobs: Blobs) -> list[Json]:
    parts: list[Json] = [{"type": "text", "text": message["content"]}]
    for picture in (one for one in message[_PICTURES] if one["label"] in message["content"]):
        name = picture["label"].partition(",")[0]
        try:
            still = blobs.path(picture["blob"]).read_bytes()
        except OSError:
            parts.append({"type": "text", "text": f"{name} is no longer kept."})
        else:
            url = f"data:image/jpeg;base64,{base64.b64encode(still).decode()}"
            parts += {"type": "text", "text": f"{name}:"}, {"type": "image_url", "image_url": {"url": url}}
    return parts


def tool_result(call_id: str, content: str) -> Json:
    return {"role": "tool", "tool_call_id": call_id, "content": content}
