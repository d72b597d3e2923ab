"""Reads the tool calls that a model wrote into its text, in the dialects that servers fail to parse."""

import re
from typing import Any

from agent.providers.arguments import decoded, read_arguments
from agent.providers.strip_markup import DSML
from hub.onebot.codec import Json, as_object

_CALL = re.compile(r'<invoke name="([^"<>]+)"\s*>|<function=([^<>]+)>|<tool_call>(?!\s*<)')
_PARAMETER = re.compile(
    r'(?:<parameter name="([^"<>]+)"([^<>]*)>|<parameter=([^<>]+)>|<arg_key>([^<>]+)</arg_key>\s*<arg_value>)'
    r"(.*?)(?=</?(?:parameter|invoke|function|arg_|tool_call)|\Z)",
    re.DOTALL,
)


def inline_calls(text: str, schemas: dict[str, Json]) -> list[tuple[str, Json]]:
    """Return the name and arguments of each call in the text. One that cannot be read has no arguments."""
    text = DSML.sub(lambda tag: "</" if tag[0].startswith("</") else "<", text)
    starts = list(_CALL.finditer(text))
    ends = [*(start.start() for start in starts[1:]), len(text)]
    return [
        _call(start[1] or start[2], text[start.end() : end].partition("</tool_call>")[0].strip(), schemas)
        for start, end in zip(starts, ends, strict=False)
    ]


def _call(name: str | None, body: str, schemas: dict[str, Json]) -> tuple[str, Json]:
    if name is None and body.startswith("{"):
        call = as_object(decoded(body))
        return str(call.get("name")), read_arguments(call.get("arguments")) or {}
    name = (name or body.partition("<")[0]).strip()
    properties = as_object(schemas.get(name, {}).get("properties"))
    arguments: dict[str, Any] = {}
    for found in _PARAMETER.finditer(body):
        key, value = (found[1] or found[3] or found[4]).strip(), found[5].strip()
        is_text = as_object(properties.get(key)).get("type", "string") == "string"
        arguments[key] = value if is_text else decoded(value)
    return name, arguments
