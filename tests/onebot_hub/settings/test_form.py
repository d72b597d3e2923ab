"""What the hub shows of a draft, and which edits it refuses."""

import json
from pathlib import Path
from typing import Annotated

import pytest
from pydantic import BeforeValidator

from hub.operations import OperationError
from onebot_hub.config import Config
from onebot_hub.settings.form import Form
from storage.section import FILE_ONLY, Section
from tests.onebot_hub.settings.editing import drafted, nodes_of, saved

SANDBOX = '[[upstream]]\ntype = "sandbox"\n'
SECRETS = """\
# token = "hush-in-a-comment"
[admin]
token = "hush-admin"
[[upstream]]
name = "qq"
type = "ws-dial"
url = "ws://127.0.0.1:1/?access_token=hush1"
token = 7654321
[[upstream]]
type = "official"
app_id = "102000001"
app_secret = "hush-app"
[[downstream]]
name = "poster"
upstream = "qq"
type = "http-post"
url = "http://127.0.0.1:2/hush-in-a-path"
token = "hush-in-a-path"
secret = "hush2"
[providers.a]
base_url = "http://127.0.0.1:3"
api_key = "${SETTINGS_KEY}"
proxy = "http://me:hush3@127.0.0.1:4"
headers = { X-Mine = "hush4", Authorization = "hush5 ${SETTINGS_KEY}" }
extra_body = { api_key = "hush6", app = { token = "hush7" }, max_tokens = 99 }
[anime]
token = "$${hush8}"
"""


@pytest.fixture(autouse=True)
def variable(monkeypatch):
    monkeypatch.setenv("SETTINGS_KEY", "hush-from-outside")


def form_of(text, edits=None, **more):
    return Form(drafted(text, edits or {}, **more), "en").tree("", "")


def refusal(text, edits, **more):
    with pytest.raises(OperationError) as raised:
        drafted(text, edits, **more)
    return str(raised.value)


def test_each_key_comes_with_its_description_default_and_limits():
    nodes = nodes_of(form_of(SANDBOX + "[retention]\ndays = 3\n")["root"])
    assert Config.model_fields.keys() <= nodes.keys()
    days = nodes["retention.days"]
    assert (days["kind"], days["value"], days["default"], days["limits"]) == (
        "integer",
        "3",
        "7",
        "≥ 0, ≤ 3650",
    )
    assert days["description"].startswith("Days to keep")
    assert nodes["language"]["choices"] == ["zh", "en"]
    assert [key["name"] for key in nodes["downstream"]["entry"]["children"]] == [
        "name",
        "type",
        "url",
        "token",
    ]


def test_every_default_as_shown_can_be_typed_back():
    nodes = nodes_of(form_of(SANDBOX)["root"])
    edits = {
        key: node["default"] for key, node in nodes.items() if node["default"] and not node["is_file_only"]
    }
    assert len(edits) > 80
    assert drafted(SANDBOX, edits).outcome == drafted(SANDBOX, {}).outcome


def test_a_problem_is_laid_at_its_key_though_a_row_before_it_is_removed():
    links = "".join(f'[[downstream]]\nname = "b{n}"\ntype = "ws-dial"\nurl = "ws://h:{n}"\n' for n in (1, 2))
    form = form_of(SANDBOX + links, {"downstream.0": None, "downstream.1.type": "http-post"})
    [problem] = form["problems"]
    assert (problem["path"], problem["key"]) == (["downstream", 1, "url"], "downstream[1].url")
    assert form["diff"][-1] == {
        "table": "downstream[b2]",
        "name": "type",
        "old": '"ws-dial"',
        "new": '"http-post"',
    }


@pytest.mark.parametrize(
    "edits",
    [
        {},
        {"upstream.1": None, "downstream.0": None, "providers.a": None, "anime.token": None},
        {
            "upstream.0.token": "hush-new",
            "providers.a.headers.X-New": "hush9",
            "downstream.0.secret": "hush0",
        },
        {"upstream.0.token": "hush 中文", "providers.a.proxy": "hush", "providers.b": {"api_key": "hush"}},
        {"upstream.0.url": "wz://me:hush@127.0.0.1/?key=hush"},
    ],
    ids=["as it is", "removed", "replaced", "invalid", "in a url"],
)
def test_no_secret_is_in_the_form_its_diff_or_its_problems(edits):
    assert all("hush" in secret or secret in "7654321" for secret in drafted(SECRETS, {}).outcome.secrets())
    form = form_of(SECRETS, edits)
    assert bool(form["diff"]) == bool(edits)
    assert "hush" not in json.dumps(form) and "7654321" not in json.dumps(form)


def test_a_replaced_secret_is_a_line_of_the_diff():
    [line] = form_of(SECRETS, {"downstream.0.secret": "other"})["diff"]
    assert (line["name"], line["old"], line["new"]) == ("secret", '"***"', '"***"')


def test_references_stay_references():
    nodes = nodes_of(form_of(SECRETS)["root"])
    assert nodes["providers.a.api_key"]["value"] == "${SETTINGS_KEY}"
    assert nodes["providers.a.headers.Authorization"]["value"] == "***${SETTINGS_KEY}"
    assert nodes["providers.a.extra_body.max_tokens"]["value"] == "99"
    after = saved(SECRETS, {"providers.a.retries": "1", "anime.token": "${SETTINGS_KEY}"})
    assert after.count("${SETTINGS_KEY}") == 3 and "hush-from-outside" not in after


def test_a_variable_is_not_shown_by_way_of_another_key():
    assert "no secret" in refusal(SECRETS, {"downstream.0.name": "${SETTINGS_KEY}"})
    [problem] = form_of(SANDBOX + '[agent]\nmodel = "${SETTINGS_KEY}/m"\n')["problems"]
    assert "[providers.${SETTINGS_KEY}]" in problem["text"]


def test_an_unset_variable_is_a_problem_of_its_key():
    [problem] = form_of(SECRETS, {"anime.token": "${SETTINGS_UNSET}"})["problems"]
    assert problem["path"] == ["anime", "token"] and "SETTINGS_UNSET is not set" in problem["text"]


def test_the_mask_is_never_written_over_a_secret():
    shown = {
        key: node["value"] for key, node in nodes_of(form_of(SECRETS)["root"]).items() if node.get("value")
    }
    assert (
        drafted(SECRETS, {key: text for key, text in shown.items() if key != "admin.token"}).changes() == []
    )
    assert "stands for a secret" in refusal(SECRETS, {"upstream.0.url": "ws://127.0.0.1:9/?access_token=***"})


@pytest.mark.parametrize(
    ("edits", "words"),
    [
        ({"limits.conections": "1"}, "limits.conections: no such key"),
        ({"limits.connections": "many"}, "must be a number"),
        ({"broadcast": "perhaps"}, "true or false"),
        ({"agent.names": '["a"'}, "neither TOML nor JSON"),
        ({"tts.extra_body.a": '{"b": null}'}, "cannot hold a null"),
        ({"upstream": [{"type": "sandbox"}]}, "one by one"),
        ({"providers. ": {}}, "may not be empty"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(edits, words):
    assert words in refusal(SANDBOX, edits)


@pytest.mark.parametrize("text", ["downstream = 3\nlimits = [1]\n", "presett = 1\nproviders = { a = 1 }\n"])
def test_a_file_with_a_mistake_is_still_shown(text):
    form = form_of(text + SANDBOX, {"preset": "solo"})
    assert form["problems"] and nodes_of(form["root"])["preset"]["value"] == "solo"


class Server(Section):
    command: Annotated[list[str] | None, FILE_ONLY] = None
    note: str = ""


class WithPrograms(Config):
    servers: dict[str, Annotated[Server, BeforeValidator(lambda one: one)]] = {}


PROGRAMS = SANDBOX + '[servers.a]\ncommand = ["run", "--key", "hush"]\n'


@pytest.mark.parametrize(
    "edits",
    [
        {"data_dir": "elsewhere"},
        {"admin.token": "mine"},
        {"admin": {"token": "mine"}},
        {"servers.a.command": "sh"},
        {"servers.a.command": None},
        {"servers.a": None},
        {"servers": None},
        {"servers.b": {"command": ["sh"]}},
        {"servers": {"b": {"command": ["sh"]}}},
    ],
    ids=str,
)
def test_a_file_only_key_is_refused_by_any_route(edits):
    assert "only in the config file" in refusal(PROGRAMS, edits, model=WithPrograms)


def test_a_file_only_key_hides_its_value_and_leaves_its_neighbours_open():
    form = form_of(PROGRAMS, {"servers.a.note": "mine"}, model=WithPrograms)
    assert nodes_of(form["root"])["servers.a.command"]["is_file_only"]
    assert len(form["diff"]) == 1 and "hush" not in json.dumps(form)


@pytest.mark.parametrize(
    "edits",
    [{"shell.enabled": True}, {"mcp.mine": {"command": "sh"}}, {"code.scopes": {"*": ["/"]}}],
    ids=str,
)
def test_what_runs_programs_or_opens_source_is_file_only(edits):
    assert "only in the config file" in refusal(SANDBOX, edits)


def test_the_manual_names_every_file_only_key():
    page = (Path(__file__).parents[3] / "docs/guide/change-settings.md").read_text(encoding="utf-8")
    locked = [key for key, node in nodes_of(form_of(SANDBOX)["root"]).items() if node["is_file_only"]]
    outermost = [key for key in locked if key.rpartition(".")[0] not in locked]
    assert (
        len(outermost) > 5 and [key for key in outermost if f"`{key.replace('.0.', '.')}`" not in page] == []
    )
