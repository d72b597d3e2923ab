"""`init` follows a NoneBot's start script: which version it is, and which settings count."""

import re

import pytest
from websockets.asyncio.client import connect

from onebot_hub.cli import init as init_command
from onebot_hub.loading import ConfigError
from tests.onebot_hub.test_init import Setup
from tests.rig import SELF_ID, free_port
from tests.rig.processes import Process, is_listening

DEFAULTS = "from nonebot.default_config import *\n"
ADAPTER = "from nonebot.adapters.onebot.v11 import Adapter\n"
ENV = {".env": "DRIVER=~fastapi\nPORT=8081\n"}
CONFIG = {"config.py": DEFAULTS + "PORT = 8081"}
DATABASE = {"config.py": "HOST = '127.0.0.1'\nPORT = 3306\nPASSWORD = 'x'"}
V1, V2 = "/ws/", "/onebot/v11/ws"


@pytest.fixture
def setup(tmp_path):
    return Setup(tmp_path)


def bot(script, name="bot.py"):
    return {name: f"import os, nonebot\n{script}\n"}


def link(setup, files, *flags, given="", typed=None):
    """Return the link's URL without its loopback host, with the token after a space if there is one."""
    for name, content in files.items():
        setup.write(f"bot/{name}", content)
    (one,) = setup.init("--nonebot", setup.folder / "bot" / given, *flags, typed=typed).downstream
    return f"{one.url.removeprefix('ws://127.0.0.1:')} {one.token}".strip()


def cases(table):
    return pytest.mark.parametrize("case", table.values(), ids=table)


SURE = {
    "2 by its script, with a config.py and no .env": (
        {"config.py": "SUPERUSERS = {'123456'}"}
        | bot(
            f"import config\n{ADAPTER}nonebot.init(superusers=config.SUPERUSERS, port=9090)\nnonebot.run()"
        ),
        f"9090{V2}",
    ),
    "2 by its adapter alone": (DATABASE | bot(f"{ADAPTER}nonebot.init()\nnonebot.run()"), f"8080{V2}"),
    "2 by NICKNAME": (DATABASE | {".env": 'NICKNAME=["x"]'}, f"8080{V2}"),
    "2 by pyproject": (DATABASE | {"pyproject.toml": "[tool.nonebot]\nplugins = []"}, f"8080{V2}"),
    "1 by its script, beside a .env": (
        CONFIG | {".env": "PORT=1"} | bot("import config\nnonebot.init(config)\nnonebot.run()"),
        f"8081{V1}",
    ),
    "2 with config.PORT": (
        ENV
        | {"config.py": "PORT = 9090\nTOKEN = 'abc'"}
        | bot(
            "import config\nnonebot.init(port=config.PORT, onebot_access_token=config.TOKEN)\nnonebot.run()"
        ),
        f"9090{V2} abc",
    ),
    "2 with a package's constant": (
        ENV
        | {"conf/net.py": "P = 9090"}
        | bot("from conf.net import P\nnonebot.init()\nnonebot.run(port=P)"),
        f"9090{V2}",
    ),
    "1 with another module": (
        CONFIG
        | {"config_prod.py": "from config import *\nPORT = 9090\nACCESS_TOKEN = 'p'"}
        | bot("import config_prod\nnonebot.init(config_prod)\nnonebot.run()"),
        f"9090{V1} p",
    ),
    "1 with no module": (CONFIG | bot("nonebot.init()\nnonebot.run()"), f"8080{V1}"),
    "1 with a changed module": (
        CONFIG | bot("import config\nconfig.PORT = 9090\nnonebot.init(config)\nnonebot.run()"),
        f"9090{V1}",
    ),
    "1 with a class beside its port": (
        {"config.py": DEFAULTS + "PORT=9090\nclass Db:\n PORT=3306"},
        f"9090{V1}",
    ),
    "1 with run's arguments": (
        CONFIG | bot("import config\nnonebot.init(config)\nnonebot.get_bot().run('0.0.0.0', 9090)"),
        f"9090{V1}",
    ),
    "1 started by a package": (
        {
            "pkg/__init__.py": "import nonebot\nfrom . import config\n"
            "def init():\n nonebot.init(config)\n return nonebot.get_bot()",
            "pkg/config/__init__.py": DEFAULTS + "from .__bot__ import *",
            "pkg/config/__bot__.py": "PORT = 9090",
            "run.py": "import pkg\nbot = pkg.init()\nbot.run(port=pkg.config.PORT, host=bot.config.HOST)",
        },
        f"9090{V1}",
    ),
    "an alias": (ENV | bot("import nonebot as nb\nnb.init(port=9090)\nnb.run()"), f"9090{V2}"),
    "imported names": (ENV | bot("from nonebot import init, run as go\ninit(port=9090)\ngo()"), f"9090{V2}"),
    "run over init": (ENV | bot("nonebot.init(port=1)\nnonebot.run(port=9090)"), f"9090{V2}"),
    "another's init and run": (ENV | bot("from db import init, run\ninit(port=1)\nrun(port=2)"), f"8081{V2}"),
    "uvicorn": (
        ENV | bot("import uvicorn\nnonebot.init()\napp = nonebot.get_asgi()\nuvicorn.run(app, port=9090)"),
        f"9090{V2}",
    ),
    "uvicorn's own default, from another file": (
        ENV
        | bot("nonebot.init()\napp = nonebot.get_asgi()")
        | {"serve.py": "import uvicorn\nuvicorn.run('bot:app')"},
        f"8000{V2}",
    ),
    "uvicorn for a panel": (
        ENV | bot("import uvicorn, panel\nnonebot.init()\nuvicorn.run(panel.app, port=1)\nnonebot.run()"),
        f"8081{V2}",
    ),
    "a main function under another name": (
        ENV
        | bot(
            "def main(port=1):\n nonebot.init(port=port)\n nonebot.run()\n"
            "if __name__ == '__main__':\n main(9090)",
            "start.py",
        ),
        f"9090{V2}",
    ),
    "a method": (
        ENV | bot("class App:\n def go(self):\n  nonebot.init()\n  nonebot.run(port=9090)\nApp().go()"),
        f"9090{V2}",
    ),
    "a dict with a nickname": (
        ENV | bot("extra = {'nickname': ['a']}\nnonebot.init(**extra)\nnonebot.run()"),
        f"8081{V2}",
    ),
    "a dict that is filled": (
        ENV | bot("extra = dict(x=f())\nextra['port'] = 1\nextra.update(port=9090)\nnonebot.init(**extra)"),
        f"9090{V2}",
    ),
    "its own settings passed back": (
        ENV | bot("nonebot.init()\nc = nonebot.get_driver().config\nnonebot.run(str(c.host), c.port)"),
        f"8081{V2}",
    ),
    "its settings changed": (
        ENV | bot("nonebot.init()\nnonebot.get_driver().config.port = 9090\nnonebot.run()"),
        f"9090{V2}",
    ),
    "a named .env": (ENV | {"my.env": "PORT=9090"} | bot("nonebot.init(_env_file='my.env')"), f"9090{V2}"),
    "an exported environment": (
        ENV | {".env.dev": "PORT=9090"} | bot("os.environ['ENVIRONMENT'] = 'dev'\nnonebot.init()"),
        f"9090{V2}",
    ),
    "an import that cannot be parsed": (
        ENV | {"new.py": "def ("} | bot("import new\nfrom new import *\nnonebot.init()\nnonebot.run()"),
        f"8081{V2}",
    ),
    "endless recursion": (
        ENV | bot("def f():\n f(); f(); f()\nnonebot.init()\nnonebot.run()\nf()"),
        f"8081{V2}",
    ),
}


@cases(SURE)
def test_the_link_is_the_one_that_the_files_make(setup, case):
    files, expected = case
    assert link(setup, files) == expected
    assert "is assumed" not in setup.output


def run_with(arguments, before=""):
    return bot(f"{before}\nnonebot.init()\nnonebot.run({arguments})")


ASSUMED = {
    "a default host": (ENV | run_with("host=os.getenv('HOST', '127.0.0.1')"), f"8081{V2}", "HOST"),
    "a default port": (ENV | run_with("port=int(os.environ.get('P', '9090'))"), f"9090{V2}", "P"),
    "a default after or": (ENV | run_with("port=int(os.getenv('P') or 9090)"), f"9090{V2}", "P"),
    "no default": (ENV | run_with("port=os.getenv('P')"), f"8081{V2}", "P"),
    "a .env that is not loaded": (ENV | run_with("port=int(os.getenv('PORT', 9090))"), f"9090{V2}", "PORT"),
    "a .env that is loaded": (
        ENV | run_with("port=int(os.getenv('PORT', 9090))", "import dotenv\ndotenv.load_dotenv()"),
        f"8081{V2}",
        "PORT",
    ),
    "a variable that must be set": (ENV | run_with("port=int(os.environ['PORT'])"), f"8081{V2}", "PORT"),
    "a default in .env": ({".env": "PORT=${BOT_PORT:-9090}"}, f"9090{V2}", "BOT_PORT"),
    "NoneBot 1's token": (
        {"config.py": DEFAULTS + "from os import getenv\nACCESS_TOKEN = getenv('T', 'x')"},
        f"8080{V1} x",
        "T",
    ),
}


@cases(ASSUMED)
def test_a_value_that_the_environment_could_overrule_is_used_and_said_to_be_assumed(setup, case):
    files, expected, variable = case
    assert link(setup, files) == expected
    assert re.search(rf"is assumed: .* environment variable {variable},", setup.output)


def test_the_cure_for_a_wrong_assumption_works(setup):
    files = ASSUMED["a default port"][0]
    link(setup, files)
    assert "--set PORT=VALUE" in setup.output
    setup.path.unlink()
    assert link(setup, files, "--set", "PORT=7000") == f"7000{V2}" and "is assumed" not in setup.output


# Each with what the user knows, and the link that then results.
UNSURE = {
    "a computed port": (ENV | run_with("port=args.port"), {"PORT": "9090"}, f"9090{V2}"),
    "a computed dict": (ENV | bot("nonebot.init(**load())"), {"ONEBOT_ACCESS_TOKEN": "t"}, f"8081{V2} t"),
    "a dict filled in a branch": (
        ENV | bot("extra = {}\nif f():\n extra['port'] = 1\nnonebot.init(**extra)"),
        {},
        f"8081{V2}",
    ),
    "two ways to run": (
        ENV | bot("nonebot.init()\nif f():\n nonebot.run(port=1)\nelse:\n nonebot.run()"),
        {"PORT": "1"},
        f"1{V2}",
    ),
    "a function that a library calls": (
        ENV | bot("def main(port=1):\n nonebot.init()\n nonebot.run(port=port)\ntyper.run(main)"),
        {"PORT": "9090"},
        f"9090{V2}",
    ),
    "an app that may hold NoneBot's": (
        ENV | bot("import uvicorn\nnonebot.init()\nuvicorn.run(make_app(), port=9090)"),
        {"PORT": "9090"},
        f"9090{V2}",
    ),
    "a computed .env": (
        ENV | {".env.dev": "PORT=9090"} | bot("nonebot.init(_env_file=choose())"),
        {"ENVIRONMENT": "dev"},
        f"9090{V2}",
    ),
    "a script that cannot be parsed": (ENV | bot("nonebot.run(port=1"), {"PORT": "1"}, f"1{V2}"),
    "a computed module": (CONFIG | bot("nonebot.init(choose())"), {"PORT": "9090"}, f"9090{V1}"),
    "either version, and it is 1": (CONFIG | {".env": "PORT=1"}, {"VERSION": "1"}, f"8081{V1}"),
    "either version, and it is 2": (DATABASE | {".env": "KEY=x"}, {"VERSION": "2"}, f"8080{V2}"),
    "a script that fits either": (DATABASE | run_with(""), {"VERSION": "2"}, f"8080{V2}"),
}


@cases(UNSURE)
def test_what_cannot_be_told_is_refused_with_a_cure_that_works(setup, monkeypatch, case):
    files, known, expected = case
    with pytest.raises(ConfigError) as refusal:
        link(setup, files, "--yes")
    assert not setup.path.exists()
    answers = {key: known.get(key, "-") for key in re.findall(r"--set (\w+)=VALUE", str(refusal.value))}
    assert (
        link(setup, files, "--yes", *(f"--set={key}={value}" for key, value in answers.items())) == expected
    )
    setup.path.unlink()
    monkeypatch.setattr(init_command, "has_terminal", lambda: True)
    assert link(setup, files, typed="\n".join(answers.values()) + "\n\n\n") == expected


def test_where_the_script_chooses_among_modules_the_given_one_counts(setup):
    files = CONFIG | {"prod.py": DEFAULTS + "PORT = 9090"} | bot("nonebot.init(choose())")
    assert link(setup, files, given="prod.py") == f"9090{V1}"


@pytest.mark.parametrize("given", ["config.py", "bot.py"])
def test_a_python_file_that_is_given_does_not_make_nonebot_2_into_1(setup, given):
    assert link(setup, SURE["2 with config.PORT"][0], given=given) == f"9090{V2} abc"


def test_a_server_that_the_script_does_not_start_is_noted(setup):
    link(setup, ENV | bot("nonebot.init()\napp = nonebot.get_asgi()"))
    assert "does not start the server itself" in setup.output


@pytest.mark.parametrize("setting", ["PORT", "PROT=1"])
def test_a_mistyped_setting_is_refused(setup, setting):
    setup.init("--nonebot", setup.write(".env", "PORT=1"), "--set", setting, status=2)
    assert "--set" in setup.output and not setup.path.exists()


@pytest.mark.parametrize(
    ("keywords", "start"),
    [
        ("port=config.PORT", "nb.run()"),
        ("", "uvicorn.run(nb.get_asgi(), port=config.PORT)"),
        ("", "nb.run(port=int(os.getenv('PORT', config.PORT)))"),
    ],
)
async def test_the_link_reaches_a_real_nonebot_started_by_the_same_script(setup, keywords, start):
    port = free_port()
    script = f"import config, uvicorn, nonebot as nb\n{ADAPTER}nb.init({keywords})\n"
    script += f"nb.get_driver().register_adapter(Adapter)\n{start}"
    url = link(setup, {".env": f"PORT={free_port()}", "config.py": f"PORT = {port}"} | bot(script))
    assert url == f"{port}{V2}"
    process = Process(setup.folder / "bot", "bot", "bot")
    process.is_ready = lambda: is_listening(port)
    async with (
        process,
        connect(f"ws://127.0.0.1:{url}", additional_headers={"X-Self-ID": str(SELF_ID)}) as socket,
    ):
        await (await socket.ping())
