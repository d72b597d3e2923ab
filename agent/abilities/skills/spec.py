"""Declares the `[skills]` table."""

from typing import Annotated

from hub.addons.spec import Spec, Tables
from storage.section import FILE_ONLY, Section
from storage.translatable import msg


class SkillsConfig(Section):
    folders: list[str] = []
    """Each is a skill's folder with its `SKILL.md`, or a folder of such folders. Relative to this file."""


class SkillsTables(Tables):
    skills: Annotated[SkillsConfig, FILE_ONLY] = SkillsConfig()

    @property
    def is_on(self) -> bool:
        return bool(self.skills.folders)


SPEC = Spec(
    "skills",
    "agent.abilities.skills.addon:Skills",
    summary=msg("Lets the agent read the operator's guides in `SKILL.md` folders."),
    config=SkillsTables,
    needs=["agent"],
    tools=["onebot_skill"],
)
