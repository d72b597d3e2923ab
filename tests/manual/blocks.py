"""The generated blocks of the manual's pages. UPDATE_SNAPSHOTS=1 renews them."""

import json
import os
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
READMES = ["README.md", "README.zh-CN.md"]
PAGES = sorted(path.relative_to(ROOT).as_posix() for path in (ROOT / "docs").rglob("*.md"))


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def assert_current(page, name, wanted):
    block = re.search(rf"<!-- generated: {name} -->\n(.*?)<!-- end -->", text_of(page), re.DOTALL)
    if os.environ.get("UPDATE_SNAPSHOTS"):
        renewed = block.string[: block.start(1)] + wanted + block.string[block.end(1) :]
        (ROOT / page).write_text(renewed, encoding="utf-8", newline="\n")
    else:
        assert block[1] == wanted, "run this test with UPDATE_SNAPSHOTS=1"


def table(head, rows):
    def line(cells):
        return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |\n"

    return line(head) + "|---" * len(head) + "|\n" + "".join(map(line, rows))


def bullets(items):
    return "".join(f"- {' '.join(item.split())}\n" for item in items)


def paragraphs(parts):
    return "\n".join(part.rstrip("\n") + "\n" for part in parts)


def code(value):
    return f"`{json.dumps(value, ensure_ascii=False)}`"


def type_of(schema):
    if choices := schema.get("anyOf"):
        return " or ".join(type_of(one) for one in choices if one.get("type") != "null")
    if "items" in schema:
        return f"list of {type_of(schema['items'])}"
    if "minimum" in schema and schema.get("maximum", 2**53) < 2**53:
        return f"{schema['type']}, {schema['minimum']:g} to {schema['maximum']:g}"
    return ", ".join(f"`{one}`" for one in schema.get("enum", ())) or schema.get("type", "object")
