"""Tells the model what each `SKILL.md` folder is for, and lets it read one when it needs it."""

import asyncio
import contextlib
import re
import zlib
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import yaml
from pydantic import Field

from agent.abilities.skills.spec import SkillsTables
from agent.core.ability import Ability
from agent.core.chat import Chat
from agent.core.chat_line import ChatLine
from agent.core.run import Run
from agent.core.tools.toolbox import CORE, Tool
from agent.host_tools.excerpts import excerpt
from agent.host_tools.folders import ConfinedFolder, read_text
from hub.onebot.codec import Json, as_object
from hub.operations import ANYONE, Operation, OperationError
from storage.encoding import well_formed
from storage.section import Section

MAIN_FILE = "SKILL.md"
MAX_LISTING_BYTES = 1200
"""The size of the list in a chat's first request. What does not fit is left to the tool."""
MAX_DESCRIPTION_CHARS = 1024
MAX_LISTED_FILES = 10

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_KEY_OF_BARE_TEXT = re.compile(r"""^([\w-]+):(?: +|\s*\n +)(?=[^\s"'>|])""", re.MULTILINE)


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str
    folder: ConfinedFolder


class SkillInput(Section):
    name: str = ""
    """Leave it out for the whole list."""
    file: str = Field(default="", max_length=300)
    """A file that the skill refers to."""
    offset: int = Field(default=0, ge=0)


_LOAD = Operation(
    "skill", SkillInput, Json, "Read a skill: the operator's guide to one kind of task.", access=ANYONE
)


class Skills(Ability[SkillsTables]):
    def tools(self, chat: Chat) -> list[Tool[Any, Any]]:
        return [Tool(CORE, _LOAD, self._load)]

    def instructions(self, chat: Chat) -> str:
        return "When a skill fits, read it with onebot_skill first, and follow it: it is the operator's."

    async def notes(self, run: Run, lines: list[ChatLine]) -> list[str]:
        """List the skills if they changed. In the system prompt, an edit would cost every chat its cache."""
        listing = _listing(list((await self._skills()).values()))
        version = zlib.crc32(listing.encode())
        if run.transcript.shown.get("skills") == version:
            return []
        run.transcript.shown["skills"] = version
        return [f"Skills:\n{listing or 'none'}"]

    async def _load(self, run: Run, asked: SkillInput) -> Json:
        skills = await self._skills()
        if not asked.name:
            return excerpt(
                "\n".join(f"{one.name}: {one.description}" for one in skills.values()), asked.offset
            )
        if asked.name not in skills:
            raise OperationError(f"there is no such skill. There are: {', '.join(skills)[:1000]}")
        return await asyncio.to_thread(self._read, skills[asked.name], asked)

    def _read(self, skill: Skill, asked: SkillInput) -> Json:
        folder = skill.folder
        if asked.file:
            return excerpt(read_text(folder.find(well_formed(asked.file))), asked.offset)
        names = (folder.name_of(path) for path in folder.files(folder.root))
        files = list(
            islice((name for name in names if name != MAIN_FILE and len(name) < 50), MAX_LISTED_FILES)
        )
        return excerpt(skill.body, asked.offset) | ({"files": files} if files else {})

    async def _skills(self) -> dict[str, Skill]:
        """Read the skills from the disk. Nothing is cached, so that a saved skill applies at once."""
        skills, problems = await asyncio.to_thread(self._scan)
        for problem in problems:
            self.ctx.warn_rarely("agent", "skills", problem)
        return skills

    def _scan(self) -> tuple[dict[str, Skill], list[str]]:
        base, skills, problems = self.ctx.config_folder, dict[str, Skill](), []
        for given in self.config.skills.folders:
            top = base / Path(given).expanduser()
            files = [*top.glob(MAIN_FILE)] or sorted(top.glob(f"[!.]*/{MAIN_FILE}"))
            if not files:
                problems.append(f"skills.folders: no {MAIN_FILE} in {top} or its folders")
            for file in files:
                try:
                    skill = _parsed(ConfinedFolder.at(file.parent, base, self.ctx.folder.path))
                    if skills.setdefault(skill.name, skill).folder != skill.folder:
                        raise OperationError(f"another skill is called {skill.name} too")
                except OperationError as error:
                    problems.append(f"{file} is passed over: {error}")
        return skills, problems


def _parsed(folder: ConfinedFolder) -> Skill:
    text = read_text(folder.find(MAIN_FILE))
    front = _FRONT_MATTER.match(text)
    keys = _keys(front[1]) if front else {}
    name, description = keys.get("name") or folder.root.name, keys.get("description")
    if not (front and description and isinstance(description, str) and isinstance(name, str)):
        raise OperationError("it must start with a `description:` between two lines of ---")
    name, description = (" ".join(well_formed(one).split()) for one in (name, description))
    return Skill(name[:64], description[:MAX_DESCRIPTION_CHARS], text[front.end() :].strip(), folder)


def _keys(front_matter: str) -> Json:
    """Parse front matter. Many published skills have an unquoted colon, which YAML allows only in a block."""
    with contextlib.suppress(yaml.YAMLError):
        if isinstance((keys := as_object(yaml.load(front_matter, yaml.BaseLoader))).get("description"), str):
            return keys
    try:
        return as_object(yaml.load(_KEY_OF_BARE_TEXT.sub(r"\1: |\n ", front_matter), yaml.BaseLoader))
    except yaml.YAMLError:
        raise OperationError("its front matter is not YAML. Check its quotes and indentation") from None


def _listing(skills: list[Skill]) -> str:
    """Return a line for each skill. All descriptions are shortened alike before any skill is left out."""
    for longest in (MAX_DESCRIPTION_CHARS, 200, 100, 50, 25):
        lines = [f"- {one.name}: {_shortened(one.description, longest)}" for one in skills]
        if len((listing := "\n".join(lines)).encode()) <= MAX_LISTING_BYTES:
            return listing
    first = listing.encode()[:MAX_LISTING_BYTES].rpartition(b"\n")[0].decode()
    return f"{first}\n(There are {len(skills)}; onebot_skill lists them all.)"


def _shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest]}…"
