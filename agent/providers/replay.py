"""Fits the stored transcript to the model that is about to read it."""

import hashlib
import re
from collections.abc import Set
from enum import Enum, auto

from agent.providers.arguments import decoded, read_arguments, replayable
from agent.providers.strip_markup import speakable
from hub.onebot.codec import Json
from storage.encoding import encode

AUTHOR = "_author"
"""The key that names the model which wrote a stored message. Only that one gets its reasoning back."""

_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class Need(Enum):
    """A quirk of one server. It is learnt from errors, since a gateway hides which server it uses."""

    REASONING_FIELD = auto()
    SIGNATURES = auto()
    NO_THINKING = auto()
    NO_EMPTY_SCHEMAS = auto()
    OBJECT_RESULTS = auto()
    NO_ENCRYPTION = auto()
    NO_PRIVATE_FIELDS = auto()


_SIGNS = {
    Need.REASONING_FIELD: "reasoning_(content|text).{0,40}(must be passed back|is missing)",
    Need.SIGNATURES: "missing a.{1,2}thought_signature",
    Need.NO_THINKING: "enable_thinking must be set to false",
    Need.NO_EMPTY_SCHEMAS: "should be non-empty for object",
    Need.NO_ENCRYPTION: "encrypted content is not supported",
    Need.NO_PRIVATE_FIELDS: (
        "encrypted content.{0,200}could not be|(corrupted|invalid) thought.signature"
        "|reasoning.{0,80}(unsupported|not permitted)|not permitted.{0,80}reasoning"
    ),
}


def known_needs(model: str) -> set[Need]:
    """Return the quirks that a model's name tells, before any error has."""
    return {Need.NO_EMPTY_SCHEMAS, Need.OBJECT_RESULTS} if "gemini" in model.lower() else set()


def need_named_in(error: str) -> Need | None:
    """Return the quirk that a provider's error message complains of, if any."""
    return next((need for need, sign in _SIGNS.items() if re.search(sign, error, re.IGNORECASE)), None)


def short_id(seed: str) -> str:
    return hashlib.sha256(encode(seed)).hexdigest()[:9]


def fitted_messages(messages: list[Json], author: str, needs: Set[Need]) -> list[Json]:
    """Return the messages as this model takes them. The result is stable, to keep the provider's cache."""
    fitted, is_own = [], False
    for message in messages:
        if message["role"] == "assistant":
            is_own = message.get(AUTHOR) == author and Need.NO_PRIVATE_FIELDS not in needs
            message = _with_needs(message if is_own else _portable(message), needs)
            if not message.get("content") and not message.get("tool_calls"):
                continue
        elif message["role"] == "tool":
            if not is_own:
                message = message | {"tool_call_id": _portable_id(message["tool_call_id"])}
            if Need.OBJECT_RESULTS in needs and not _is_object(message["content"]):
                message = message | {"content": encode({"result": message["content"]}).decode()}
        fitted.append(message)
    return fitted


def fitted_tools(tools: list[Json], needs: Set[Need]) -> list[Json]:
    if Need.NO_EMPTY_SCHEMAS not in needs:
        return tools
    return [
        tool
        if tool["function"].get("parameters", {}).get("properties")
        else tool | {"function": {k: v for k, v in tool["function"].items() if k != "parameters"}}
        for tool in tools
    ]


def _is_object(result: object) -> bool:
    return isinstance(result, str) and isinstance(decoded(result), dict)


def _portable_id(call_id: str) -> str:
    return call_id if _PORTABLE_ID.fullmatch(call_id) else short_id(call_id)


def _portable(message: Json) -> Json:
    """Return another model's message with only the fields that every provider accepts."""
    content = message.get("content")
    content = speakable(content) if isinstance(content, str) else content
    portable: Json = {"role": "assistant", "content": content}
    for call in message.get("tool_calls") or ():
        given = call["function"].get("arguments")
        function = {
            "name": call["function"]["name"],
            "arguments": replayable(given, read_arguments(given) or {}),
        }
        portable.setdefault("tool_calls", []).append(
            {"id": _portable_id(call["id"]), "type": "function", "function": function}
        )
    return portable


def _with_needs(message: Json, needs: Set[Need]) -> Json:
    if Need.REASONING_FIELD in needs and not message.get("reasoning_content"):
        message = message | {"reasoning_content": " "}  # an empty one may count as missing
    calls = message.get("tool_calls")
    if Need.SIGNATURES in needs and calls and not calls[0].get("extra_content"):
        message = message | {"tool_calls": [calls[0] | {"extra_content": _UNSIGNED}, *calls[1:]]}
    return message
