"""The Chat Completions API, whose form the transcript already has."""

from agent.providers.failures import AttemptError
from hub.onebot.codec import Json, as_object
from storage.translatable import msg

PATH = "/chat/completions"


def request(messages: list[Json], tools: list[Json]) -> Json:
    sent = [{key: value for key, value in one.items() if not key.startswith("_")} for one in messages]
    return {"messages": sent} | ({"tools": tools} if tools else {})


def message_of(answer: Json) -> tuple[Json, str]:
    """Return the answer's message and its finish reason."""
    choices = answer.get("choices")
    choice = as_object(choices[0]) if isinstance(choices, list) and choices else {}
    message, reason = choice.get("message"), str(choice.get("finish_reason") or "stop")
    if not isinstance(message, dict) and reason == "stop":
        raise AttemptError("unavailable", msg("an answer without a message"))
    return {key: value for key, value in as_object(message).items() if not key.startswith("_")}, reason
