"""Draws by an OpenAI-compatible `/images` API."""

from agent.abilities.drawing.painter import DrawRequest, Painting
from agent.abilities.drawing.spec import ImagegenConfig
from agent.core.reply.media import MAX_BYTES
from agent.media.calls import ServiceError
from agent.media.formats import data_url, from_base64
from agent.media.service import Service
from agent.providers.billing import billed
from hub.net.fetch import FetchError, fetch
from hub.onebot.codec import Json, as_object
from hub.onebot.message import value_text


async def paint(
    service: Service, config: ImagegenConfig, request: DrawRequest, trusted_hosts: list[str]
) -> Painting:
    # No `response_format`: the GPT image models refuse it.
    body: Json = {"model": config.model.partition("/")[2], "prompt": request.prompt}
    body |= ({"size": config.size} if config.size else {}) | config.extra_body
    if request.picture and config.service == "openai":
        answer = await service.post(
            "/images/edits",
            data={key: value_text(value) for key, value in body.items()},
            files={"image": ("picture.jpg", request.picture, "image/jpeg")},
        )
    else:
        body |= {"image": [data_url("image/jpeg", request.picture)]} if request.picture else {}
        answer = await service.post("/images/generations", json=body)
    document = await answer.document()
    made = document.get("data") or document.get("images")
    first = as_object(made[0]) if isinstance(made, list) and made else {}
    content = await from_base64(first.get("b64_json"))
    if not content and not first.get("url"):
        raise answer.failure()
    try:
        # Without the key, and to no private address but the service's own and the operator's.
        hosts = [service.host, *trusted_hosts]
        content = content or b"".join(await fetch(value_text(first["url"]), MAX_BYTES, hosts))
    except FetchError as error:
        raise ServiceError(
            "unavailable", f"its picture could not be fetched: {error}", is_billed=True
        ) from None
    usage = billed(document, 0, None, is_error=True)  # so that nothing is estimated
    return Painting(content, (usage.input, usage.output) if usage.output else None)
