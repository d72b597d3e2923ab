"""What others may know of the built-in rules without loading them: their specs and their operations."""


from hub.config import RelayConfig


def may_post(config: RelayConfig) -> bool:
    """Return whether the hub itself may post, or call a model. Under the shadow preset only bots post."""
    return config.preset != "shadow"
