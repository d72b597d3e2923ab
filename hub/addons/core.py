"""What the addons of one process share."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hub.addons.spec import Spec
from hub.commands.command import CommandList
from hub.operations import Registry
from storage.folder import DataFolder
from storage.state import StateStore


@dataclass(kw_only=True)
class Core:
    """Holds what the host and the contexts of one process work on."""

    config: object
    """It has each table of the running config that an addon of this process reads, as an attribute."""
    operations: Registry
    commands: CommandList
    folder: DataFolder
    config_folder: Path
    state: StateStore
    loaded: dict[Spec, Any] = field(default_factory=dict)
    """The addons that have been built."""
    running: dict[Spec, Any] = field(default_factory=dict)
    """The addons that are on, in the order of their specs."""
    third_party: dict[str, Spec] = field(default_factory=dict)
    """The third-party addons that are on, by name."""
