"""Draws by an OpenAI-compatible `/images` API."""

from agent.abilities.drawing.spec import ImagegenConfig
from agent.core.reply.media import MAX_BYTES
from agent.media.calls import ServiceError
from agent.media.service import Service, data_url, from_base64
from agent.providers.billing import billed
from agent.providers.types import Usage
from hub.net.fetch import FetchError, fetch
from hub.onebot.codec import Json, as_list, as_object
from hub.onebot.message import value_text


async def paint(
    service: Service, config: ImagegenConfig, prompt: str, picture: bytes, trusted_hosts: list[str]
) -> tuple[bytes, Usage]:
    """Return the new picture, and the tokens that the service counted. Raises ServiceError."""
    # No `response_format`: the GPT image models refuse it.
    body: Json = {"model": config.model.partition("/")[2], "prompt": prompt}
    body |= ({"size": config.size} if config.size else {}) | config.extra_body
    if picture and config.service == "openai":
        answer = await service.post(
            "/images/edits",
            data={key: value_text(value) for key, value in body.items()},
            files={"image": ("picture.jpg", picture, "image/jpeg")},
        )
    else:
        body |= {"image": [data_url("image/jpeg", picture)]} if picture else {}
        answer = await service.post("/images/generations", json=body)
    document = await answer.document()
    made = as_list(document.get("data") or document.get("images"))
    first = as_object(made[0]) if made else {}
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
    return content, billed(document, 0, None, is_error=True)  # with `is_error`, nothing is estimated
