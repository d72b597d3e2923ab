"""Updates the Chinese catalog from the source, and compiles it: `python -m scripts.catalog`."""

import io
import sys
from collections.abc import Iterator
from pathlib import Path

from babel.messages import Catalog
from babel.messages.extract import extract_from_file
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

ROOT = Path(__file__).resolve().parent.parent
PACKAGES = ("onebot_hub", "agent", "probes", "observe", "downstream", "hub", "storage")
PO_FILE = ROOT / "hub/locales/zh/LC_MESSAGES/onebot_hub.po"
MO_FILE = PO_FILE.with_suffix(".mo")
KEYWORDS = {"msg": None, "tr": None, "msg_in": ((1, "c"), 2)}


def marked_messages() -> Iterator[tuple[str | None, str]]:
    """Yield the context and the text of each message that the source marks."""
    for package in PACKAGES:
        for path in sorted((ROOT / package).rglob("*.py")):
            for _, text, _, context in extract_from_file("python", path, KEYWORDS):
                yield context, text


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
    catalog, wanted = read(), set(marked_messages())
    for message in list(catalog):
        if message.id and (message.context, message.id) not in wanted:
            catalog.delete(message.id, message.context)
    for context, text in wanted:
        catalog.add(text, context=context)
    write(catalog)
    if missing := [message.id for message in catalog if not message.string]:
        sys.exit(f"{len(missing)} messages in {PO_FILE.name} need a translation. Then run this again.")


if __name__ == "__main__":
    main()
