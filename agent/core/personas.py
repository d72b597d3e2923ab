"""The persona library: one file that the operator edits."""

import contextlib
import tomllib
from importlib.resources import files
from pathlib import Path

from pydantic import Field, TypeAdapter, ValidationError

from hub.validation import validation_message
from storage.log import get_logger
from storage.section import Section
from storage.translatable import msg

log = get_logger(__name__)


class Persona(Section):
    name: str = Field(min_length=1, max_length=40)
    role: str = Field(default="", max_length=8000)
    style: str = Field(default="", max_length=8000)
    voice: str = Field(default="", max_length=200)


_LIBRARY = TypeAdapter(dict[str, Persona])
_SHIPPED = files("agent.core").joinpath("personas.toml").read_text(encoding="utf-8")


class Personas:
    """Reads `personas.toml` whenever it has changed. Without the file, it gives the shipped personas."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._library = _LIBRARY.validate_python(tomllib.loads(_SHIPPED))
        self._read_at: tuple[int, int] | None = None
        self.problem = ""
        """Why the file is not in use."""
        self._missed: set[str] = set()
        self._is_expected = False

    def create_file(self) -> None:
        """Write the shipped personas for the operator to edit, unless there is a file."""
        if self._is_expected:
            return
        self._is_expected = True
        with contextlib.suppress(OSError), self.path.open("x", encoding="utf-8") as file:
            file.write(_SHIPPED)

    def all(self) -> dict[str, Persona]:
        """Return the personas by key. A mistake in the file sets `problem`, and keeps the last good ones."""
        try:
            stat = self.path.stat()
            if (stat.st_mtime_ns, stat.st_size) != self._read_at:
                self._read_at = stat.st_mtime_ns, stat.st_size
                document = tomllib.loads(self.path.read_text(encoding="utf-8-sig"))
                self._library, self.problem = _LIBRARY.validate_python(document) or self._library, ""
        except ValidationError as error:
            first = error.errors()[0]
            place, why = ".".join(map(str, first["loc"])), validation_message(first)
            self._report(
                msg("{place}: {problem}. The keys are name, role, style and voice", place=place, problem=why)
            )
        except UnicodeDecodeError:
            self._report(msg("the file is not UTF-8. In Notepad: Save As, encoding UTF-8"))
        except tomllib.TOMLDecodeError as error:
            self._report(msg('{error}. A Chinese table name needs quotes: ["小助手"]', error=str(error)))
        except OSError as error:
            if self._is_expected or not isinstance(error, FileNotFoundError):
                self._report(str(error.strerror))
        return self._library

    def read_again(self) -> dict[str, Persona]:
        """Read the file even if it looks unchanged, as it does after two saves within one clock tick."""
        self._read_at = None
        return self.all()

    def get(self, key: str) -> tuple[str, Persona]:
        """Return a persona with its key, or the first one if there is no such key."""
        library = self.all()
        if key and key not in library and key not in self._missed:
            self._missed.add(key)
            log.warning("there is no such persona, so the first is used", persona=key, file=str(self.path))
        key = key if key in library else next(iter(library))
        return key, library[key]

    def _report(self, problem: str) -> None:
        problem = msg("{path}: {problem}", path=self.path, problem=problem)
        if problem != self.problem:
            log.warning("the personas cannot be read", reason=str(problem))
        self.problem = problem
