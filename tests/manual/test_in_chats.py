"""The pages on the agent's tools and on the commands in QQ, from a hub that has every ability."""

from hub.i18n import translate
from hub.operations import Rank
from onebot_hub import builtin
from tests.manual.blocks import assert_current, bullets, paragraphs, table
from tests.rig.agent import Scene


async def start_with_everything(rig, monkeypatch):
    """Return the agent of a hub in which every addon is on, whichever key would switch it on."""
    scene = await Scene(rig).prepare()
    for spec in builtin.SPECS:
        monkeypatch.setattr(spec.config, "is_on", True)
        for name, field in spec.config.owned().items():
            if "enabled" in getattr(field.annotation, "model_fields", ()):
                rig.document[name] = {"enabled": True}
    # These abilities offer nothing until they have something to work with.
    (rig.folder / "skill").mkdir()
    (rig.folder / "skill/SKILL.md").write_text("---\nname: a\ndescription: b\n---\n", encoding="utf-8")
    rig.document |= {table: {"model": "fake/one"} for table in ("vision", "imagegen", "tts")}
    rig.document["knowledge"] = {"spaces": {"default": {"chats": ["all"]}}}
    rig.document |= {"skills": {"folders": ["skill"]}, "code": {"scopes": ["skill"]}}
    rig.document["counts"] = {"commands": True}
    await scene.start()
    await scene.ask()
    return rig.worker.host["agent"]


def parameter_names(tool):
    schema = tool.schema["function"]["parameters"]
    return ", ".join(f"`{name}`" for name in schema.get("properties", ()))


def tools_page(agent):
    groups = {}
    for tool in agent.toolbox.tools(agent.chats.all()[0]).values():
        rank = " Superusers only." if tool.operation.access.rank == Rank.SUPERUSER else ""
        takes = f" Takes {names}." if (names := parameter_names(tool)) else ""
        groups.setdefault(tool.group, []).append(f"`{tool.name}`: {tool.operation.summary}{takes}{rank}")
    return paragraphs(part for group, rows in groups.items() for part in (f"## {group}", bullets(rows)))


async def test_the_page_of_tools_is_current(rig, monkeypatch):
    agent = await start_with_everything(rig, monkeypatch)
    offered = agent.toolbox.tools(agent.chats.all()[0])
    declared = {name for spec in builtin.SPECS for name in spec.tools if not name.endswith("*")}
    assert not declared - offered.keys(), "add the config that these tools need to start_with_everything"
    assert_current("docs/reference/agent-tools.md", "tools", tools_page(agent))


async def test_the_table_of_commands_is_current(rig, monkeypatch):
    await start_with_everything(rig, monkeypatch)
    rows = [
        (
            f"`{f'/{one.name} {one.usage}'.strip()}`",
            ", ".join(f"`/{alias}`" for alias in one.aliases),
            one.summary,
            translate(one.summary, "zh"),
        )
        for one in rig.hub.commands
    ]
    assert_current(
        "docs/reference/chat-commands.md", "commands", table(("Command", "Also", "Does", "作用"), rows)
    )
