"""Converts between the transcript's form and the Responses API, which is used without server state."""

from typing import Any

from agent.providers.failures import AttemptError
from hub.onebot.codec import Json, as_list, as_object
from storage.translatable import msg

PATH = "/responses"
OUTPUT = "_output"
"""The key of a stored message's original items. They are kept, since reasoning is valid only among them."""


def request(messages: list[Json], tools: list[Json], *, encrypted: bool) -> Json:
    body: Json = {"store": False}
    if messages and messages[0]["role"] == "system" and isinstance(messages[0]["content"], str):
        body["instructions"], messages = messages[0]["content"], messages[1:]
    body["input"] = [item for message in messages for item in _items(message)]
    if tools:  # left unsaid, `strict` is on, and every optional parameter becomes required
        body["tools"] = [{"type": "function", "strict": False, **tool["function"]} for tool in tools]
    if encrypted:
        body["include"] = ["reasoning.encrypted_content"]
    return body


def message_of(answer: Json) -> tuple[Json, str]:
    """Return the answer's message and its finish reason."""
    output, status = _objects(answer.get("output")), answer.get("status") or "completed"
    if status not in ("completed", "incomplete") or not isinstance(answer.get("output"), list):
        raise AttemptError("unavailable", msg("an answer that is not finished or has no output"))
    parts = [part for item in output if item.get("type") == "message" for part in _parts(item.get("content"))]
    calls = [
        {"id": item.get("call_id"), "function": {key: item.get(key) for key in ("name", "arguments")}}
        for item in output
        if item.get("type") == "function_call"
    ]
    reason = "tool_calls" if calls else "stop"
    if status == "incomplete":
        is_filtered = as_object(answer.get("incomplete_details")).get("reason") == "content_filter"
        reason = "content_filter" if is_filtered else "length"
    content = "".join(str(part.get("text") or part.get("refusal") or "") for part in parts)
    return {"content": content, "tool_calls": calls, OUTPUT: output}, reason


def _objects(value: Any) -> list[Json]:
    return [one for one in as_list(value) if isinstance(one, dict)]


def _parts(content: Any) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else _objects(content)


def _items(message: Json) -> list[Json]:
    content = message.get("content")
    if message["role"] == "tool":
        return [
            {"type": "function_call_output", "call_id": message["tool_call_id"], "output": _input(content)}
        ]
    if message["role"] != "assistant":
        return [{"role": message["role"], "content": _input(content)}]
    calls = [
        {"type": "function_call", "call_id": call["id"], **call["function"]}
        for call in message.get("tool_calls") or ()
    ]
    parts = [{"type": "output_text", "text": part.get("text", "")} for part in _parts(content or None)]
    said: list[Json] = [{"type": "message", "role": "assistant", "content": parts}] if parts else []
    items = _as_received(message[OUTPUT], calls) if OUTPUT in message else said + calls
    if message.get("reasoning_content") and all(item.get("type") != "reasoning" for item in items):
        thought = {"type": "reasoning_text", "text": message["reasoning_content"]}
        items.insert(0, {"type": "reasoning", "summary": [], "content": [thought]})
    return items


def _as_received(output: list[Json], calls: list[Json]) -> list[Json]:
    """Return the output items as they came, but with the tool calls as they were repaired."""
    mended = iter(calls)
    items = [item | next(mended) if item.get("type") == "function_call" else item for item in output]
    kept = [
        item
        for item in items
        if item.get("type") != "reasoning" or item.get("encrypted_content") or item.get("content")
    ]
    if len(kept) == len(items):
        return items
    # A bare id points at something that the server was told not to store, and the other ids point at that.
    return [{key: value for key, value in item.items() if key != "id"} for item in kept]


def _input(content: Any) -> Any:
    if not isinstance(content, list):
        return content
    return [
        {"type": "input_image", "image_url": image["url"], "detail": image.get("detail", "auto")}
        if (image := part.get("image_url"))
        else {"type": "input_text", "text": part["text"]}
        for part in content
    ]
