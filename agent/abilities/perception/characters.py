"""Names the anime characters in a picture."""

from collections.abc import Awaitable, Callable

from agent.abilities.perception.spec import AnimeConfig
from agent.core.run import Run
from agent.media.calls import ServiceError, service_call
from agent.media.service import Service
from agent.providers.types import Kind, Usage
from hub.onebot.codec import as_list, as_object
from hub.operations import OperationError

DEADLINE_S = 15
MAX_NAMES = 6

Recogniser = Callable[[AnimeConfig, bytes], Awaitable[list[str]]]

_ANIMETRACE_KINDS: dict[str, Kind] = {
    "17701": "context_length",
    "17702": "rate_limit",
    "17737": "rate_limit",
    "17728": "quota",
}


async def name_characters(run: Run, config: AnimeConfig, still: bytes) -> str:
    """Return the characters' names, or "" if there are none. Raises OperationError if no service can tell."""
    failure = None
    for name, recognise in _RECOGNISERS.items():
        if config.backend not in (name, "both"):
            continue
        try:
            async with service_call(run, "recognition", name, DEADLINE_S, Usage(cost=config.price)):
                names = await recognise(config, still)
        except OperationError as error:
            failure = error
            continue
        if names:
            return "; ".join(name[:100] for name in list(dict.fromkeys(names))[:MAX_NAMES])
    if failure:
        raise failure
    return ""


async def _anime_recognize(config: AnimeConfig, still: bytes) -> list[str]:
    answer = await Service(config.url, config.token).post("/recognize", files=_upload(still))
    found = (await answer.document()).get("characters")
    if not isinstance(found, list):
        raise answer.failure()
    return [str(pair[0]).replace("_", " ") for pair in found if as_list(pair)]


async def _animetrace(config: AnimeConfig, still: bytes) -> list[str]:
    options = {"is_multi": "1", "ai_detect": "0"}
    answer = await Service(config.animetrace_url).post("/v1/search", data=options, files=_upload(still))
    document = await answer.document()
    if (code := document.get("code")) not in (0, 200, 17720):
        said = document.get("zh_message") or document.get("message")
        raise ServiceError(_ANIMETRACE_KINDS.get(str(code), "unavailable"), f"code {code} {said}")
    names = []
    for box in map(as_object, as_list(document.get("data"))):
        for best in map(as_object, as_list(box.get("character"))[:1]):
            doubt = ", unsure" if box.get("not_confident") else ""
            names.append(f"{best.get('character')} ({best.get('work')}{doubt})")
    return names


def _upload(still: bytes) -> dict[str, tuple[str, bytes, str]]:
    return {"file": ("picture.jpg", still, "image/jpeg")}


_RECOGNISERS: dict[str, Recogniser] = {"anime-recognize": _anime_recognize, "animetrace": _animetrace}
"""They are asked in this order, the local one first."""
