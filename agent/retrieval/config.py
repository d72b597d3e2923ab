"""The parts of the config file that several abilities read."""

from typing import Any

from agent.providers.config import ProviderConfig
from hub.addons.spec import Borrowed, Tables
from hub.onebot.codec import Json
from storage.section import Section


class RecallConfig(Section):
    enabled: bool = True
    """Whether the agent has `onebot_recall`. The operator's `recall` works either way."""
    embedding_model: str = ""
    """A `provider/model` with `/embeddings`, to search messages, memory and knowledge by meaning too."""


class EmbeddingTables(Tables):
    """The tables that an ability needs to search by meaning."""

    recall: Borrowed[RecallConfig]
    providers: Borrowed[dict[str, ProviderConfig]]

    @property
    def embedding_provider(self) -> ProviderConfig:
        """The provider of `recall.embedding_model`, which must be set."""
        return self.providers[self.recall.embedding_model.partition("/")[0]]


class PrivacyTables(Tables):
    """The rules in `[memory]` that also bind whatever else lets one chat see another's, memory on or off."""

    memory: Borrowed[Any]

    @property
    def sensitive_words(self) -> list[str]:
        return list(self.memory.sensitive_words)

    @property
    def visibility_rules(self) -> Json:
        return dict(self.memory.visibility_rules)
