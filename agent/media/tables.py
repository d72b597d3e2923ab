"""The parts of the config file that several abilities read. A plain relay imports this."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from agent.core.config import AgentConfig, check_model
from agent.providers.config import ProviderConfig
from hub.addons.spec import Borrowed, Tables
from hub.config import KeyedError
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


class ServiceTables(Tables):
    """The base of the tables of an ability that pays for a provider's model."""

    agent: Borrowed[AgentConfig]
    providers: Borrowed[dict[str, ProviderConfig]]

    def check_service(self, name: str, table: Section, model: str) -> None:
        """Raise KeyedError if the table's model has no provider, or a cost quota cannot count its calls."""
        check_model(f"{name}.model", model, self.providers)
        if model and "price" not in table.model_fields_set:
            self.refuse_cost_quotas(msg("a cost quota needs {table}.price, even if that is 0", table=name))

    def refuse_cost_quotas(self, problem: str) -> None:
        """Raise KeyedError with `problem` for the first chat that has a cost quota, if any has."""
        for key, _, row in self.agent.rows():
            if row.quota.cost_per_day or row.quota.cost_per_month:
                raise KeyedError(f"{key}.quota", problem)
