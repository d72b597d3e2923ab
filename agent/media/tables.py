"""The parts of the config file that several abilities read. A plain relay imports this."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from hub.net.address import Address
from storage.section import Section
from storage.translatable import msg

VisionMode = Literal["describe", "segment", "off"]


def _check_url(url: str) -> str:
    if url and (Address.parse(url).scheme not in ("http", "https") or "?" in url):
        raise ValueError(
            msg('not an http:// or https:// URL without a ? part. Write it like "http://127.0.0.1:8188"')
        )
    return url.rstrip("/")


Url = Annotated[str, AfterValidator(_check_url)]


class VisionConfig(Section):
    model: str = ""
    """Describes pictures, as `provider/model`. `/vmodel` chooses another for one chat."""
    mode: VisionMode | None = None
    """`describe`: the default where there is a model. `segment`: the chat model gets the picture. `off`."""
    wait_ms: int = Field(default=4000, ge=0)
    """How long a run waits for its pictures before it goes on without them."""
    deadline_s: float = Field(default=45, gt=0)
    """For one description. `onebot_image_wait` waits this long at most."""
    max_per_run: int = Field(default=6, ge=1)
    """Pictures that a run is shown unasked. The model may ask for as many again."""
    max_megapixels: float = Field(default=30, gt=0)
    """A larger picture is refused."""
    shrink_to_megapixels: float = Field(default=1.5, ge=0.01)
    """A larger picture is shrunk before a service gets it."""
