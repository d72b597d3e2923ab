"""The inspector and its web server use no private part of a library, which any release may change."""

import ast
import functools
import importlib
import inspect
import textwrap
from pathlib import Path

import onebot_hub

ROOT = Path(onebot_hub.__file__).parent
FILES = sorted(path for folder in ("tui", "web") for path in (ROOT / folder).rglob("*.py"))
DOCUMENTED = {"_exit", "_replace"}
"""The standard library's, of `os` and of named tuples."""


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name not in DOCUMENTED


def own_attributes(tree):
    """Return the private names that a class defines, reads or sets on `self`."""
    names = {node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) in ("self", "super()"):
            names.add(node.attr)
    return set(filter(is_private, names))


@functools.cache
def library_attributes(base):
    return own_attributes(ast.parse(textwrap.dedent(inspect.getsource(base))).body[0]) | set(vars(base))


def private_uses(path):
    module = importlib.import_module(".".join(path.relative_to(ROOT.parent).with_suffix("").parts))
    for node in ast.walk(ast.parse(path.read_bytes())):
        match node:
            case ast.Import(names) | ast.ImportFrom(_, names):
                dotted = [getattr(node, "module", ""), *(one.name for one in names)]
                yield from filter(is_private, ".".join(dotted).split("."))
            case ast.Attribute(owner, name) if is_private(name):
                if ast.unparse(owner) not in ("self", "super()"):
                    yield name
            case ast.ClassDef(name) if hasattr(module, name):
                for base in getattr(module, name).__mro__:
                    if base.__module__.startswith("textual"):
                        yield from own_attributes(node) & library_attributes(base)


def test_no_private_part_of_a_library_is_imported_used_or_overridden():
    assert [f"{path.name}: {name}" for path in FILES for name in private_uses(path)] == []
