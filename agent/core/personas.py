"""The persona library: one file that the operator edits."""

import contextlib
import tomllib
from importlib.resources import files
from pathlib import Path

from pydantic import Field, TypeAdapter, ValidationError

from storage.log import get_logger
from storage.section import Section

log = get_logger(__name__)


class Persona(Section):
    name: str = Field(min_length=1, max_length=40)
    role: str = Field(default="", max_length=8000)
    style: str = Field(default="", max_length=8000)
    voice: str = Field(default="", max_length=200)


_LIBRARY = TypeAdapter(dict[str, Persona])
_SHIPPED = files("agent.core").joinpath("personas.toml").read_text(encoding="utf-8")


class Personas:
    def __init__(self, path: Path) -> None:
        self._path = path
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
        with contextlib.suppress(OSError), self._path.open("x", encoding="utf-8") as file:
            file.write(_SHIPPED)

    def all(self) -> dict[str, Persona]:
        """A file with a mistake is reported, and the last good one stays."""
        try:
            stat = self._path.stat()
            if (stat.st_mtime_ns, stat.st_size) != self._read_at:
                self._read_at = stat.st_mtime_ns, stat.st_size
                document = tomllib.loads(self._path.read_text(encoding="utf-8-sig"))
                self._library, self.problem = _LIBRARY.validate_python(document) or self._library, ""
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            self._report(f"{place}: {first['msg']}. The keys are name, role, style and voice")
        except UnicodeDecodeError:
            self._report("the file is not UTF-8. In Notepad: Save As, encoding UTF-8")
        except tomllib.TOMLDecodeError as error:
            self._report(f'{error}. A Chinese table name needs quotes: ["小助手"]')
        except OSError as error:
            if self._is_expected or not isinstance(error, FileNotFoundError):
                self._report(str(error.strerror))
        return self._library

    def read_again(self) -> dict[str, Persona]:
        """Two saves within one tick of the file system's clock can look alike."""
        self._read_at = None
        return self.all()

    def get(self, key: str) -> tuple[str, Persona]:
        library = self.all()
        if key and key not in library and key not in self._missed:
            self._missed.add(key)
            log.warning(f"[agent] {self._path} has no persona {key!r}, so its first is used")
        key = key if key in library else next(iter(library))
        return key, library[key]

    def _report(self, problem: str) -> None:
        problem = f"{self._path}: {problem}"
        if problem != self.problem:
            log.warning(f"[agent] {problem}")
        self.problem = problem
