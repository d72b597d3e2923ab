"""The pages on the agent's tools and on the commands in QQ, from a hub that has every ability."""

from agent.core.abilities import ENTRIES
from hub.operations import Rank
from tests.manual.blocks import assert_current, paragraphs, table, type_of
from tests.rig.agent import Scene

WITH_NOTHING_TO_LIST = {"mcp", "managing"}


async def start_with_everything(rig):
    scene = await Scene(rig).prepare()
    (rig.folder / "skill").mkdir()
    (rig.folder / "skill/SKILL.md").write_text("---\nname: a\ndescription: b\n---\n", encoding="utf-8")
    rig.document |= {table: {"enabled": True} for table in ("cross", "stickers", "read_url", "shell")}
    rig.document |= {table: {"model": "fake/one"} for table in ("vision", "imagegen", "tts")}
    rig.document["knowledge"] = {"spaces": {"default": {"chats": ["all"]}}}
    rig.document |= {"skills": {"folders": ["skill"]}, "code": {"scopes": ["skill"]}}
    await scene.start()
    assert {
        name for name, entry in ENTRIES.items() if not entry.is_on(rig.hub.config)
    } == WITH_NOTHING_TO_LIST
    await scene.ask()
    return rig.hub.agent_host.agent


def parameters(schema, prefix=""):
    for name, inner in schema.get("properties", {}).items():
        required = "yes" * (name in schema.get("required", ()))
        yield f"`{prefix}{name}`", type_of(inner), required, inner.get("description", "")
        yield from parameters(inner.get("items", {}), f"{prefix}{name}[].")


async def test_the_page_of_tools_is_current(rig):
    agent = await start_with_everything(rig)
    tools = agent.toolbox.tools(agent.chats.all()[0]).values()
    groups = list(dict.fromkeys(tool.group for tool in tools))
    tools = sorted(tools, key=lambda tool: groups.index(tool.group))
    rows = [
        (
            f"[`{one.name}`](#{one.name})",
            one.group,
            one.operation.effect,
            "yes" * (one.rank == Rank.SUPERUSER),
        )
        for one in tools
    ]
    parts, first_user = [table(("Tool", "Group", "Effect", "Superusers only"), rows)], {}
    for tool in tools:
        rows = tuple(parameters(tool.schema["function"]["parameters"]))
        first = first_user.setdefault(rows, tool.name)
        takes = table(("Parameter", "Type", "Required", "Meaning"), rows)
        takes = takes if first == tool.name else f"The same parameters as [`{first}`](#{first})."
        parts += f"## {tool.name}", tool.operation.summary, takes if rows else "No parameters."
    assert_current("docs/agent-tools.md", "tools", paragraphs(parts))


async def test_the_table_of_commands_is_current(rig):
    agent = await start_with_everything(rig)
    rows = [
        (
            f"`{f'/{one.name} {one.usage}'.strip()}`",
            ", ".join(f"`/{alias}`" for alias in one.aliases),
            *reversed(one.summary),
        )
        for one in agent.shared.commands
    ]
    assert_current("docs/commands.md", "commands", table(("Command", "Also", "Does", "作用"), rows))
