from hub.operations import Rank
from tests.manual.blocks import assert_current, code, paragraphs, table, type_of
from tests.manual.catalogs import CATALOGS, OPERATIONS


def inputs(model):
    rows = []
    for name, schema in model.model_json_schema()["properties"].items():
        default = "" if schema.get("default") in (None, "", [], {}) else code(schema["default"])
        required = model.model_fields[name].is_required()
        rows.append(
            (f"`{name}`", type_of(schema), "required" if required else default, schema["description"])
        )
    return table(("Input", "Type", "Default", "Meaning"), rows) if rows else "No input."


def test_the_page_is_current():
    rows = [
        (
            f"[`{one.name}`](#{one.name})",
            one.effect,
            "yes" * one.follows,
            "yes" * (one.access.rank < Rank.OPERATOR),
        )
        for one in OPERATIONS.values()
    ]
    parts, first_user = [table(("Operation", "Effect", "Stream", "For chats"), rows)], {}
    for title, operations in CATALOGS.items():
        parts.append(f"## {title}")
        for one in operations:
            first = first_user.setdefault(one.input, one.name)
            is_repeat = first != one.name and one.input.model_fields
            takes = f"The same input as [`{first}`](#{first})." if is_repeat else inputs(one.input)
            parts += f"### {one.name}", one.summary, takes
    assert_current("docs/operations.md", "operations", paragraphs(parts))


async def test_a_hub_serves_exactly_the_catalogs(rig):
    await rig.start_hub()
    assert sorted(one.name for one in rig.hub.operations) == sorted(OPERATIONS)
