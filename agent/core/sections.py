"""Every table of the config file that the agent and its abilities own. Light: a plain relay imports it."""

from collections.abc import Iterator
from typing import Annotated

from agent.abilities.approval.config import ApprovalConfig
from agent.abilities.cross_chat.config import CrossConfig
from agent.abilities.knowledge.config import KnowledgeConfig
from agent.abilities.memory.config import MemoryConfig
from agent.abilities.recall.config import RecallConfig
from agent.core.config import AgentConfig, check_model
from agent.host_tools import config as outside
from agent.media import config as senses
from agent.providers.config import ProviderConfig
from probes.config import CodeConfig
from storage.section import FILE_ONLY, Section


class AgentSections(Section):
    providers: dict[str, ProviderConfig] = {}
    agent: AgentConfig = AgentConfig()
    vision: senses.VisionConfig = senses.VisionConfig()
    anime: senses.AnimeConfig = senses.AnimeConfig()
    bundles: senses.BundlesConfig = senses.BundlesConfig()
    hearing: senses.HearingConfig = senses.HearingConfig()
    stickers: senses.StickersConfig = senses.StickersConfig()
    imagegen: senses.ImagegenConfig = senses.ImagegenConfig()
    tts: senses.TtsConfig = senses.TtsConfig()
    memory: MemoryConfig = MemoryConfig()
    cross: CrossConfig = CrossConfig()
    recall: RecallConfig = RecallConfig()
    knowledge: KnowledgeConfig = KnowledgeConfig()
    mcp: Annotated[dict[str, outside.ServerConfig], FILE_ONLY] = {}
    skills: Annotated[outside.SkillsConfig, FILE_ONLY] = outside.SkillsConfig()
    read_url: outside.ReadUrlConfig = outside.ReadUrlConfig()
    shell: Annotated[outside.ShellConfig, FILE_ONLY] = outside.ShellConfig()
    approval: Annotated[ApprovalConfig, FILE_ONLY] = ApprovalConfig()
    code: CodeConfig = CodeConfig()

    @property
    def perceives(self) -> bool:
        """Without a `vision.mode`, `/vmodel` can switch pictures on for one chat."""
        takes_pictures = self.vision.mode != "off" or self.stickers.enabled or self.imagegen.is_on
        return takes_pictures or self.hearing.enabled or bool(self.bundles.depth)

    def agent_secrets(self) -> Iterator[str]:
        for provider in self.providers.values():
            yield from provider.secrets()
        yield self.anime.token
        for server in self.mcp.values():
            yield from server.secrets()

    def check_across_tables(self, upstreams: list[str]) -> None:
        self.agent.check_against(self.providers, upstreams)
        outside.check_servers(self.mcp, self.agent)
        self.approval.check_against(self.mcp)
        senses.check_senses(
            self.agent,
            self.providers,
            self.vision,
            hearing=self.hearing,
            imagegen=self.imagegen,
            tts=self.tts,
        )
        check_model("recall.embedding_model", self.recall.embedding_model, self.providers)
