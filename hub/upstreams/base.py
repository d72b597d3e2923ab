"""The base of every kind of upstream."""

from abc import abstractmethod
from typing import TYPE_CHECKING

from hub.config import UpstreamConfig
from hub.onebot.codec import Json
from hub.relay.peer import Peer

if TYPE_CHECKING:
    from hub.relay.account import Account


class Upstream(Peer):
    """Gives frames to `account.receive`, and tells `account.gate` when it is ready or lost."""

    limitations: str = ""
    """What this kind of upstream cannot do, in a few constant English sentences for the agent's model."""

    def __init__(self, config: UpstreamConfig, account: "Account") -> None:
        super().__init__(config.name, config, account)
        self.config = config

    @property
    @abstractmethod
    def takes_actions(self) -> bool: ...

    @property
    def unsent_bytes(self) -> int:
        return 0

    def details(self) -> Json:
        """Return the keys that `status` shows only for this kind of upstream."""
        return {}

    def forget(self, user: str) -> None:
        """Drop what this upstream itself keeps about a person."""

    @abstractmethod
    def send(self, frame: bytes) -> None:
        """Send an action without waiting. Its reply must not be given back within this call."""
