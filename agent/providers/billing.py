"""Works out what one answer cost."""

from typing import Any

from agent.providers.config import Price
from agent.providers.types import Usage
from hub.onebot.codec import Json, as_object
from storage.encoding import encode

_BYTES_PER_TOKEN = 3  # a Chinese character; English comes out a little high


def billed(answer: Json, request_bytes: int, price: Price | None, *, is_error: bool = False) -> Usage:
    """Return the usage in an answer of either API. A missing count is estimated, so that quotas hold."""
    choices = answer.get("choices")
    choice = as_object(choices[0]) if isinstance(choices, list) and choices else {}
    usage = as_object(answer.get("usage") or choice.get("usage"))
    details = as_object(usage.get("prompt_tokens_details") or usage.get("input_tokens_details"))
    given = _count(usage.get("prompt_tokens"), usage.get("input_tokens"))
    written = _count(usage.get("completion_tokens"), usage.get("output_tokens"))
    # Three names for the same tokens, and DeepSeek sends two of them.
    cached = _count(
        details.get("cached_tokens"), usage.get("prompt_cache_hit_tokens"), usage.get("cached_tokens")
    )
    if given:  # Gemini counts thinking in the total only
        written = max(written, _count(usage.get("total_tokens")) - given)
    is_estimated = not is_error and not given
    if is_estimated:
        given = request_bytes // _BYTES_PER_TOKEN + 1
        said = choice.get("message") or answer.get("output") or ""
        written = written or len(encode(said)) // _BYTES_PER_TOKEN + 1
    cached, cost = min(cached, given), 0.0
    if price:
        cached_price = price.input if price.cached is None else price.cached
        cost = ((given - cached) * price.input + cached * cached_price + written * price.output) / 1e6
    return Usage(given, cached, written, cost, is_estimated)


def _count(*candidates: Any) -> int:
    texts = (str(int(one) if isinstance(one, float) else one) for one in candidates)
    return max((int(text) for text in texts if text.isdecimal() and len(text) < 10), default=0)
