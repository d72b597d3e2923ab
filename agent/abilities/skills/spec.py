"""Declares the `[skills]` table."""

from storage.section import Section


class SkillsConfig(Section):
    folders: list[str] = []
    """Each is a skill's folder with its `SKILL.md`, or a folder of such folders. Relative to this file."""
