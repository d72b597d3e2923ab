"""Declares the `[imagegen]` table."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, model_validator

from agent.media.tables import ServiceTables, Url, VisionConfig
from hub.addons.spec import Borrowed, Spec
from hub.config import KeyedError
from observe.config import MediaConfig
from storage.section import FILE_ONLY, Section
from storage.translatable import msg


class ImagegenConfig(Section):
    service: Literal["openai", "seedream", "comfyui"] = "openai"
    """`seedream` differs from `openai` in how it takes an input picture."""
    model: str = ""
    """As `provider/model`. Setting it switches drawing on. Not for ComfyUI."""
    size: str = ""
    """Such as `1024x1024`. Defaults to the service's. Not for ComfyUI."""
    extra_body: dict[str, JsonValue] = {}
    """Fields added to each request, such as `quality` or `watermark`. Not for ComfyUI."""
    url: Url = ""
    """ComfyUI's address."""
    workflows: Annotated[str, FILE_ONLY] = "workflows"
    """The folder of ComfyUI workflows in API format. Relative to the config file."""
    max_per_turn: int = Field(default=1, ge=1)
    """Pictures that one run may start, and that one chat may have under way."""
    wait_s: float = Field(default=10, ge=0)
    """How long the run waits. A picture that takes longer is posted when it is done."""
    deadline_s: float = Field(default=600, gt=0)
    """A picture that takes longer than this is given up."""
    tokens: int = Field(default=4000, ge=0)
    """What one picture counts against a token quota, unless the service reports its tokens."""
    price: float = Field(default=0, ge=0)
    """What one picture counts against a cost quota."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.service == "comfyui" and not self.url:
            raise KeyedError("url", msg('missing. Give ComfyUI\'s address, such as "http://127.0.0.1:8188"'))
        if self.service != "comfyui" and not self.model and (self.url or self.service != "openai"):
            raise KeyedError("model", msg('missing. Name one as provider/model, or set service = "comfyui"'))
        return self


class DrawingTables(ServiceTables):
    imagegen: ImagegenConfig = ImagegenConfig()
    vision: Borrowed[VisionConfig]
    media: Borrowed[MediaConfig]

    @property
    def is_on(self) -> bool:
        return bool(self.imagegen.url if self.imagegen.service == "comfyui" else self.imagegen.model)

    def check(self, specs: Sequence[Spec]) -> None:
        self.check_service("imagegen", self.imagegen, self.imagegen.model)


SPEC = Spec(
    "drawing",
    "agent.abilities.drawing.addon:Drawing",
    summary=msg("Lets the agent draw pictures."),
    config=DrawingTables,
    spaces=["drawings"],
    needs=["agent", "perception"],
    tools=["onebot_imagegen"],
)
