"""The `[recall]` table of the config file."""

from storage.section import Section


class RecallConfig(Section):
    enabled: bool = True
    """Whether the agent has `onebot_recall`. The operator's `recall` works either way."""
    embedding_model: str = ""
    """A `provider/model` with `/embeddings`, to search messages, memory and knowledge by meaning too."""
