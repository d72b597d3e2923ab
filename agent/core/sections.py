"""What `onebot_hub.scaffolding` still asks for. It goes with that module."""

from probes.config import CodeConfig
from storage.section import Section


class AgentSections(Section):
    code: CodeConfig = CodeConfig()
