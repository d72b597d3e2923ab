"""Re-exports the tables for pictures, voice, stickers and drawing, until their users have moved."""

from collections.abc import Mapping

from agent.abilities.drawing.spec import ImagegenConfig
from agent.abilities.perception.spec import AnimeConfig, BundlesConfig, HearingConfig
from agent.abilities.speaking.spec import TtsConfig
from agent.abilities.stickers.spec import StickersConfig
from agent.core.config import AgentConfig, check_model, has_price
from agent.media.tables import VisionConfig
from agent.providers.config import ProviderConfig
from hub.config import KeyedError

__all__ = [
    "AnimeConfig",
    "BundlesConfig",
    "HearingConfig",
    "ImagegenConfig",
    "StickersConfig",
    "TtsConfig",
    "VisionConfig",
]


def check_senses(
    agent: AgentConfig,
    providers: Mapping[str, ProviderConfig],
    vision: VisionConfig,
    **others: HearingConfig | ImagegenConfig | TtsConfig,
) -> None:
    """What only the whole file can tell."""
    check_model("vision.model", vision.model, providers)
    for name, table in others.items():
        check_model(f"{name}.model", table.model, providers)
    if vision.mode == "describe" and not vision.model:
        raise KeyedError("vision.model", 'missing. Name one that can see, or set mode = "segment"')
    unpriced = [
        f"{name}.price, even if that is 0"
        for name, table in others.items()
        if table.model and "price" not in table.model_fields_set
    ]
    if vision.model and vision.mode in (None, "describe") and not has_price(vision.model, providers):
        unpriced.append(f"the price of {vision.model} in its provider's `prices`")
    for key, _, row in agent.rows():
        if unpriced and (row.quota.cost_per_day or row.quota.cost_per_month):
            raise KeyedError(f"{key}.quota", f"a cost quota needs {unpriced[0]}")
