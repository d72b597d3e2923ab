"""Tells from a provider's error what went wrong, whether waiting can help, and what the owner can do."""

import math
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from agent.providers.types import Kind
from hub.onebot.codec import Json, as_object
from storage.translatable import msg

CHECK_URL = msg("Check the provider's `base_url`, which often ends in /v1")
FILTERED = msg("The provider's content filter refused the conversation")
_NO_TOOLS = msg("Choose a model that can call tools")

# Providers share no codes, and their statuses mislead: an empty balance can be a 429, a filter a 403.
_BY_CODE: dict[str, Kind] = {
    "1301": "content_filter",
    "data_inspection_failed": "content_filter",
    "content_filter": "content_filter",
    "content_policy_violation": "content_filter",
    "moderation_blocked": "content_filter",
    "1113": "quota",
    "insufficient_quota": "quota",
    "exceeded_current_quota_error": "quota",
    "arrearage": "quota",
    "context_length_exceeded": "context_length",
    "exceed_context_size_error": "context_length",
    "invalid_api_key": "auth",
    "rate_limit_exceeded": "rate_limit",
}
_BY_TEXT: dict[str, Kind] = {
    "content exists risk": "content_filter",
    "may contain inappropriate content": "content_filter",
    "considered high risk": "content_filter",
    "violates usage guidelines": "content_filter",
    "insufficient balance": "quota",
    "maximum context length": "context_length",
    "exceeds the context window": "context_length",
    "exceeds the available context size": "context_length",
    "exceeded model token limit": "context_length",
    "exceeds the maximum number of tokens": "context_length",
    "range of input length": "context_length",
    "prompt is too long": "context_length",
    "api key not valid": "auth",
}
_BY_STATUS: dict[int, Kind] = {
    401: "auth",
    402: "quota",
    403: "auth",
    408: "timeout",
    409: "unavailable",
    413: "context_length",
    429: "rate_limit",
}
_CURES: dict[Kind, str] = {
    "content_filter": FILTERED,
    "context_length": msg("Lower `agent.compact_at_tokens`, or give the model a larger context"),
    "auth": msg("Check the provider's `api_key`, and that it belongs to this `base_url`"),
    "quota": msg("Top up the account at the provider"),
    "rate_limit": msg("Lower `agent.max_concurrent_runs`, or raise the account's rate limit"),
    "timeout": msg("Raise `agent.deadline_s`, or turn the model's thinking off"),
    "bad_request": msg("Check the model's name and the provider's `extra_body`"),
    "unavailable": msg("If it lasts, check the provider's status, or set `agent.fallback_model`"),
}
# Faults of the setup, which some servers report as a 500 that no retry would mend.
_SETUP_CURES = {
    "--jinja": msg("Start llama-server with --jinja"),
    "--enable-auto-tool-choice": msg("Start vLLM with --enable-auto-tool-choice and --tool-call-parser"),
    "failed to parse grammar": msg("The server cannot use the tool schemas. Update it"),
    "failed to parse tool call arguments": msg("If it lasts, clear the chat's transcript with /clear"),
    "invalid tool call arguments": msg("If it lasts, clear the chat's transcript with /clear"),
    "function calling is not enabled": _NO_TOOLS,
    "does not support tools": _NO_TOOLS,
    "not a vlm": msg("Choose a model that can see pictures"),
    "tool_choice": msg("Remove `tool_choice` from the provider's `extra_body`"),
    "invalid temperature": msg("Remove `temperature` from the provider's `extra_body`"),
}


class AttemptError(Exception):
    """One request failed. `said` is the provider's own text, which may quote the key."""

    def __init__(self, kind: Kind, what: str, cure: str = "", *, said: str = "") -> None:
        super().__init__(what)
        self.kind, self.cure, self.said = kind, cure or _CURES[kind], said
        self.may_pass = kind in ("rate_limit", "timeout", "unavailable")
        self.wait_s: float | None = None


def refusal(status: int, headers: Mapping[str, str], document: Any, text: str) -> AttemptError:
    """Return the failure that a response describes: one with an error status, or an error under a 200."""
    outer = as_object(document[0] if isinstance(document, list) and document else document)
    error = as_object(outer.get("error")) or outer
    said = str(error.get("message") or error.get("error") or error.get("detail") or error.get("msg") or text)
    what, code = f"HTTP {status}", str(error.get("code"))
    if status < 300:
        what, status = msg("an error"), int(code) if len(code) == 3 and code.isdecimal() else 500
    kind = "content_filter" if "contentFilter" in outer else _kind(status, error, said.lower())
    cure = ""
    if kind in ("bad_request", "unavailable"):
        cure = next((cure for sign, cure in _SETUP_CURES.items() if sign in said.lower()), "")
        kind = "bad_request" if cure else kind
    if kind == "bad_request" and not cure and (status < 400 or status in (404, 405)):
        cure = msg("{check_url}, its `api` and the model's name", check_url=CHECK_URL)
    is_page = document is None and text.lstrip().startswith("<")
    # A 401 quotes part of the key, which masking would not find.
    failure = AttemptError(kind, what, cure, said="" if is_page or status == 401 else said)
    if kind not in ("content_filter", "context_length", "quota"):
        failure.may_pass = {"true": True, "false": False}.get(
            headers.get("x-should-retry", ""), failure.may_pass
        )
    failure.wait_s = asked_wait_s(headers, time.time())
    return failure


def _kind(status: int, error: Json, said: str) -> Kind:
    for code in (error.get("code"), error.get("type")):
        if kind := _BY_CODE.get(str(code).lower()):
            return kind
    for sign, kind in _BY_TEXT.items():
        if sign in said:
            return kind
    return _BY_STATUS.get(status, "unavailable" if status >= 500 else "bad_request")


def asked_wait_s(headers: Mapping[str, str], now: float) -> float | None:
    """Return how long the server asks to wait before a retry, if it does."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        try:
            seconds = float(headers.get(name, "")) / per_second
        except ValueError:
            continue
        if math.isfinite(seconds) and seconds >= 0:
            return seconds
    until = _moment(headers.get("retry-after", ""))
    # By the server's own clock where it tells it, since this machine's may be wrong.
    return None if until is None else max(until - (_moment(headers.get("date", "")) or now), 0)


def _moment(http_date: str) -> float | None:
    try:
        return parsedate_to_datetime(http_date).timestamp()
    except (ValueError, OverflowError, OSError):
        return None
