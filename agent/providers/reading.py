"""Turns whatever a model answered into text, tool calls, and a message that can be sent back."""

import ast
import re
import secrets
from typing import Any

from agent.providers.arguments import decoded, read_arguments, replayable
from agent.providers.failures import AttemptError
from agent.providers.inline_tool_calls import inline_calls
from agent.providers.responses_api import OUTPUT
from agent.providers.strip_markup import DSML, has_markup, speakable, without_reasoning
from agent.providers.types import ToolCall
from hub.onebot.codec import Json, as_object
from storage.encoding import encode
from storage.translatable import msg

REPLY_TOOL = "onebot_reply"
"""The only tool that is ever run from text: anyone in a chat can make a model quote markup."""

_BROKEN_OFF = ("insufficient_system_resource", "aborted", "network_error", "error")
_LISTED_PARTS = re.compile(r"""\s*\[\s*\{\s*['"](type|text)['"]\s*:""")


class InlineCallError(AttemptError):
    """The model wrote a tool call into its text, and it cannot be run safely."""

    def __init__(self) -> None:
        super().__init__(
            "bad_request",
            msg("a tool call written as text"),
            msg("Turn on the server's tool-call parser, or choose another model"),
        )


def read(
    received: Json, reason: str, transcript: list[Json], tools: list[Json]
) -> tuple[str, list[ToolCall], Json]:
    """Return the text, the tool calls and the message for the transcript. Raises AttemptError."""
    if reason in ("content_filter", "sensitive"):
        raise AttemptError("content_filter", msg("an answer that was withheld"))
    if reason in _BROKEN_OFF:
        raise AttemptError("unavailable", msg("an answer that broke off ({reason})", reason=reason))
    schemas = {tool["function"]["name"]: tool["function"].get("parameters", {}) for tool in tools}
    content = _text_of(received.get("content")) or _text_of(received.get("refusal"))
    text, draft, is_cut = speakable(content), without_reasoning(content), reason == "length"
    message = received | {"role": "assistant", "content": content}
    listed = message.pop("tool_calls", None)
    entries = [_entry(one) for one in (listed if isinstance(listed, list) else [listed] if listed else [])]
    if is_cut and not text and not entries:
        raise AttemptError(
            "bad_request",
            msg("an answer that reached the output limit before it said anything"),
            msg("Raise the limit in the provider's `extra_body`, or turn the model's thinking off"),
        )
    if has_markup(draft):
        may_recover = not is_cut and REPLY_TOOL in schemas and not _quotes_markup(transcript)
        entries = _with_inline(entries, inline_calls(draft, schemas), may_recover)
        message["content"] = text  # or the model would copy its own mistake
        message.pop(OUTPUT, None)
    taken = {call["id"] for earlier in transcript for call in earlier.get("tool_calls") or ()}
    calls = [_call(entry, schemas, taken, is_cut) for entry in entries]
    if calls:
        message["tool_calls"] = [_stored(entry, call) for entry, call in zip(entries, calls, strict=True)]
        if not content and received.get("content") != "":
            message["content"] = None
    return text, calls, message


def _text_of(content: Any) -> str:
    if isinstance(content, str) and _LISTED_PARTS.match(content):
        content = _listed_parts(content) or content
    if isinstance(content, dict):
        content = [content]
    if isinstance(content, list):
        return "".join(_part_text(part) for part in content)
    return content if isinstance(content, str) else ""


def _part_text(part: Any) -> str:
    if isinstance(part, dict) and part.get("type") in ("text", "output_text", "refusal", None):
        part = part.get("text") or part.get("refusal")
    return part if isinstance(part, str) else ""


def _listed_parts(content: str) -> list[Any] | None:
    """Parse a list of text parts that a gateway has put through `str()`."""
    try:
        parts = decoded(content) or decoded(encode(ast.literal_eval(content.strip())))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
    is_text = isinstance(parts, list) and all(as_object(part).get("type") == "text" for part in parts)
    return parts if is_text else None


def _entry(given: Any) -> Json:
    entry = as_object(decoded(given) if isinstance(given, str) else given)
    function = read_arguments(entry.get("function"))
    if function is None:
        return {"id": entry.get("id"), "function": {key: entry.get(key) for key in ("name", "arguments")}}
    return entry | {"function": function}


def _quotes_markup(transcript: list[Json]) -> bool:
    return any(one["role"] in ("user", "tool") and has_markup(str(one["content"])) for one in transcript)


def _with_inline(entries: list[Json], inline: list[tuple[str, Json]], may_recover: bool) -> list[Json]:
    if not entries:
        if not inline:  # a stray tag
            return []
        if not may_recover or not all(name == REPLY_TOOL and arguments for name, arguments in inline):
            raise InlineCallError
        return [{"function": {"name": name, "arguments": arguments}} for name, arguments in inline]
    for entry in entries:  # the server saw the call, but left its arguments in the text
        function = entry["function"]
        found = next((one for one in inline if one[0] == function.get("name") and one[1]), None)
        if found and not read_arguments(function.get("arguments")):
            inline.remove(found)
            function["arguments"] = found[1] if may_recover and found[0] == REPLY_TOOL else "left in the text"
    return entries


def _call(entry: Json, schemas: dict[str, Json], taken: set[str], is_cut: bool) -> ToolCall:
    call_id, function = entry.get("id"), entry["function"]
    if not isinstance(call_id, str) or not call_id.strip() or call_id in taken:
        call_id = secrets.token_hex(5)[:9]
    taken.add(call_id)
    # A name that providers would not take as a tool's is refused in the history too.
    name = str(function.get("name") or "").strip().removeprefix("functions.")
    name = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "unnamed"
    given, schema = function.get("arguments"), schemas.get(name, {})
    arguments = read_arguments(given)
    if arguments is None and not is_cut:
        is_empty = given == "" and not schema.get("required")
        if is_empty or (given in (None, "null") and not schema.get("properties")):
            arguments = {}
    if arguments is None:
        why = "were cut off by the output limit; be briefer" if is_cut else "were not a valid JSON object"
        return ToolCall(call_id, name, {}, f"the arguments {why}")
    if DSML.search(encode(arguments).decode()):
        return ToolCall(call_id, name, {}, "the arguments held tool-call markup; send plain JSON")
    return ToolCall(call_id, name, arguments)


def _stored(entry: Json, call: ToolCall) -> Json:
    arguments = replayable(entry["function"].get("arguments"), call.arguments)
    function = entry["function"] | {"name": call.name, "arguments": arguments}
    return entry | {"id": call.id, "type": "function", "function": function}
