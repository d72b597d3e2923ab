"""The API that docs/addons.md promises. A name that has been released never leaves that table."""

import inspect
import re

from onebot_hub import addon
from tests.rig.processes import ROOT

PAGE = (ROOT / "docs" / "addons.md").read_text(encoding="utf-8")
ROWS = [
    [re.findall(r"`(\w+)`", cell) for cell in line.split("|")[1:3]]
    for line in PAGE.partition("## The API")[2].splitlines()
    if line.startswith("| `")
]


def has(kind, member):
    """Return whether a class has the member, also if only `__init__` or an annotation gives it."""
    own = [base for base in kind.__mro__ if base.__module__.startswith(("hub", "storage"))]
    given = rf"self\.{member}\b[^=\n]*=|^    {member}:"
    return member in dir(kind) or any(re.search(given, inspect.getsource(base), re.M) for base in own)


def test_the_module_exports_exactly_the_listed_names():
    assert sorted(name for names, _ in ROWS for name in names) == sorted(addon.__all__)
    assert f"`API_VERSION` is {addon.API_VERSION} " in PAGE


def test_each_listed_constructor_takes_its_arguments_in_that_order():
    listed = re.findall(r"^(\w+)\((.*)\)$", PAGE.partition("## The API")[2], re.M)
    assert len(listed) > 10
    for name, arguments in listed:
        ordered, _, named = (re.findall(r"\w+", part) for part in arguments.partition("*"))
        taken = list(inspect.signature(getattr(addon, name)).parameters)
        assert taken[: len(ordered)] == ordered and set(named) <= set(taken), name


def test_each_listed_member_exists():
    listed = [(names[0], member) for names, members in ROWS for member in members]
    assert len(listed) > 100
    assert [pair for pair in listed if not has(getattr(addon, pair[0]), pair[1])] == []
