"""Updates the Chinese catalog from the source, and compiles it: `python -m scripts.catalog`."""

import io
import sys
from collections.abc import Iterator
from pathlib import Path

from babel.messages import Catalog
from babel.messages.extract import extract_from_file
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

from onebot_hub.builtin import all_operations
from onebot_hub.config import Config
from onebot_hub.settings.shapes import Shape, shape_of
from onebot_hub.terms import TERMS

ROOT = Path(__file__).resolve().parent.parent
PACKAGES = ("onebot_hub", "agent", "probes", "observe", "downstream", "hub", "storage")
PO_FILE = ROOT / "hub/locales/zh/LC_MESSAGES/onebot_hub.po"
MO_FILE = PO_FILE.with_suffix(".mo")
KEYWORDS = {"msg": None, "tr": None, "msg_in": ((1, "c"), 2)}


def source_files() -> list[Path]:
    return [path for package in PACKAGES for path in sorted((ROOT / package).rglob("*.py"))]


def wanted_messages() -> set[tuple[str | None, str]]:
    """Return the context and the text of each message that needs a translation.

    Those are the ones that the source marks, the terms, and the descriptions of config keys and of inputs.
    """
    marked = [found for path in source_files() for found in extract_from_file("python", path, KEYWORDS)]
    inputs = [field for operation in all_operations() for field in operation.input.model_fields.values()]
    described = [*_descriptions(shape_of(Config)), *(field.description or "" for field in inputs)]
    wanted = {(context, text) for _, text, _, context in marked} | {("term", word) for word in TERMS}
    return wanted | {(None, " ".join(text.split())) for text in described if text}


def _descriptions(shape: Shape) -> Iterator[str]:
    yield shape.description
    for inner in (*shape.fields.values(), *filter(None, [shape.entry])):
        yield from _descriptions(inner)


def read() -> Catalog:
    with PO_FILE.open("rb") as file:
        return read_po(file)


def write(catalog: Catalog) -> None:
    """Write the catalog sorted and without line numbers, so that only a change of text changes it."""
    with PO_FILE.open("wb") as file:
        write_po(file, catalog, width=0, no_location=True, sort_output=True, ignore_obsolete=True)
    MO_FILE.write_bytes(compiled(read()))


def compiled(catalog: Catalog) -> bytes:
    file = io.BytesIO()
    write_mo(file, catalog)
    return file.getvalue()


def main() -> None:
    catalog, wanted = read(), wanted_messages()
    for message in list(catalog):
        if message.id and (message.context, message.id) not in wanted:
            catalog.delete(message.id, message.context)
    for context, text in wanted:
        catalog.add(text, context=context)
    write(catalog)
    if missing := [message.id for message in catalog if message.id and not message.string]:
        sys.exit(f"{len(missing)} messages in {PO_FILE.name} need a translation. Then run this again.")


if __name__ == "__main__":
    main()
