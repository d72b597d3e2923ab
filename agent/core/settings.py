"""The parts of the config file that the agent reads."""

from dataclasses import dataclass, field
from datetime import tzinfo
from functools import cached_property
from pathlib import Path
from zoneinfo import ZoneInfo

from tzlocal import get_localzone

from agent.core.config import AgentConfig
from agent.core.sections import AgentSections
from agent.providers.config import ProviderConfig
from hub.i18n import Language
from observe.config import MediaConfig
from probes.config import CodeConfig


@dataclass(frozen=True)
class Settings:
    sections: AgentSections
    first_upstream: str
    superusers: list[str]
    language: Language
    code: CodeConfig
    config_folder: Path
    """What paths in the file are relative to."""
    media: MediaConfig = field(default_factory=MediaConfig)

    @property
    def agent(self) -> AgentConfig:
        return self.sections.agent

    @property
    def providers(self) -> dict[str, ProviderConfig]:
        return self.sections.providers

    @cached_property
    def zone(self) -> tzinfo:
        return ZoneInfo(self.agent.timezone) if self.agent.timezone else get_localzone()
