"""Follows a bot's Python files statement by statement, to learn what they hold. They are never run."""

import ast
import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from onebot_hub.init.env_files import keys_of
from onebot_hub.init.sources import read_bytes
from onebot_hub.init.values import (
    Assumed,
    External,
    Function,
    Module,
    Names,
    Unknown,
    is_code,
    is_known,
    plain,
)
from onebot_hub.loading import ConfigError
from storage.translatable import msg

NONEBOT1_DEFAULTS = "nonebot.default_config"
DEFAULTS_OF_1 = {"HOST": "127.0.0.1", "PORT": 8080, "ACCESS_TOKEN": "", "SUPERUSERS": ()}

_MOST_STEPS = 50_000
_DEEPEST = 12
_CONVERSIONS = {"int": int, "str": str, "set": set, "list": list}
_MAIN_TESTS = ("__name__ == '__main__'", "'__main__' == __name__")
_RETURNED = "<returned>"


@dataclass
class Call:
    """A call of something from outside the bot's folder."""

    function: External
    arguments: list[Any]
    keywords: Names
    environment: Names
    """The variables that the files had set by then."""

    def argument(self, position: int, name: str) -> Any:
        return self.arguments[position] if position < len(self.arguments) else self.keywords.get(name)


def parse(path: Path) -> ast.Module:
    content = read_bytes(path)
    try:
        with warnings.catch_warnings(action="ignore"):  # such as those on a backslash in a string
            return ast.parse(content)
    except SyntaxError as error:
        cause = msg("not valid Python: line {line}: {reason}", line=error.lineno, reason=error.msg)
        raise ConfigError(path, "", cause) from None
    except (ValueError, RecursionError, MemoryError):
        raise ConfigError(path, "", msg("not valid Python. Is it saved as UTF-8?")) from None


class Program:
    """One Python file with those that it imports from its folder. Raises ConfigError if it is no Python."""

    def __init__(self, path: Path, is_script: bool) -> None:
        self.folder = path.parent
        self.calls: list[Call] = []
        self.imports: set[str] = set()
        self.stores: dict[str, Any] = {}
        """What was assigned to attributes of external things, by their full names."""
        self._environment = Names(path)
        self._modules: dict[Path, Module] = {}
        self._functions: list[Function] = []
        self._steps, self._depth = 0, 0
        self._branch: Unknown | None = None
        """Set inside a branch that may not be taken."""
        self.main = self._load(path, "__main__" if is_script else path.stem)

    def enter_uncalled(self) -> None:
        """Follow the main file's methods, and functions that a library calls: `typer.run(main)`."""
        for function in list(self._functions):
            if not function.is_called and function.scope.path == self.main.path:
                unknown = _unknown(function.scope, function.node)
                self._enter(function, [], Names(self.main.path, rest=unknown), unknown)

    def module(self, name: str, unknown: Unknown, within: Path | None = None) -> Any:
        """Return what importing `name` gives, after following it if it is in the bot's folder."""
        parts = name.split(".") if name else []
        base = (within or self.folder).joinpath(*parts)
        if within or parts[0] not in ("nonebot", *sys.stdlib_module_names):
            files = [base / "__init__.py", *([base.parent / f"{base.name}.py"] if parts else [])]
            if file := next(filter(Path.is_file, files), None):
                try:
                    return self._modules.get(file) or self._load(file, name)
                except ConfigError as error:
                    return Module(file, rest=Unknown(unknown.path, msg("it depends on {error}", error=error)))
            if base.is_dir():
                return Module(files[0])
        if within:
            return unknown
        self.imports.add(name)
        return self._external(name, unknown)

    def _load(self, path: Path, name: str) -> Module:
        body = parse(path).body
        module = self._modules[path] = Module(path, {"__name__": name})
        branch, self._branch = self._branch, None
        self._follow(body, module)
        self._branch = branch
        return module

    def _follow(self, body: list[ast.stmt], scope: Names) -> bool:
        """Follow a module or a function. Returns False if it was too much to follow."""
        depth = self._depth
        try:
            if depth < _DEEPEST and self._steps < _MOST_STEPS:
                self._depth += 1
                self._block(body, scope)
                return True
        except RecursionError:
            pass
        finally:
            self._depth = depth
        scope.mark_unknown(Unknown(scope.path, msg("the file is too involved to follow")))
        return False

    def _block(self, body: Sequence[ast.stmt], scope: Names) -> None:
        for statement in body:
            self._steps += 1
            self._statement(statement, scope, _unknown(scope, statement))

    def _statement(self, node: ast.stmt, scope: Names, unknown: Unknown) -> None:
        match node:
            case ast.Import() | ast.ImportFrom():
                self._import(node, scope, unknown)
            case ast.Assign(targets=targets, value=value):
                self._assign(targets, value, scope)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                self._assign([target], value, scope)
            case ast.AugAssign(target=target):
                if isinstance(changed := self._value(target, scope), Names):
                    changed.mark_unknown(unknown)
                self._store(target, unknown, scope)
            case ast.Delete(targets=targets):
                for one in targets:
                    self._store(one, unknown, scope)
            case ast.Expr(value=value):
                self._value(value, scope)
            case ast.Return(value=ast.expr() as value):
                result = self._value(value, scope)
                scope.values[_RETURNED] = result if scope.values.get(_RETURNED, result) == result else unknown
            case ast.Global(names=names) | ast.Nonlocal(names=names) if scope.outer:
                scope.outer.values |= dict.fromkeys(names, unknown)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._functions.append(function := Function(node, scope))
                scope.values[node.name] = function
            case ast.ClassDef():
                members = Names(scope.path, outer=scope)
                self._block(node.body, members)
                if node.bases or node.decorator_list:
                    members.mark_unknown(unknown)
                scope.values[node.name] = members
            case ast.If() if ast.unparse(node.test) in _MAIN_TESTS:
                self._block(node.body if _look_up("__name__", scope) == "__main__" else node.orelse, scope)
            case ast.If():
                self._value(node.test, scope)
                self._either([node.body, node.orelse], scope, unknown)
            case ast.With() | ast.AsyncWith():
                for item in node.items:
                    self._store(item.optional_vars, unknown, scope)
                self._block(node.body, scope)
            case ast.Try() | ast.TryStar():
                self._block([*node.body, *node.orelse], scope)
                self._either([[], *(handler.body for handler in node.handlers)], scope, unknown)
                self._block(node.finalbody, scope)
            case ast.For() | ast.AsyncFor() | ast.While():
                self._store(getattr(node, "target", None), unknown, scope)
                self._either([[], node.body, node.orelse], scope, unknown)
            case ast.Match():
                self._either([[], *(case.body for case in node.cases)], scope, unknown)

    def _either(self, branches: Sequence[Sequence[ast.stmt]], scope: Names, unknown: Unknown) -> None:
        """Follow every branch. A name on which they disagree becomes unknown."""
        before, outcomes = scope.values, []
        outer, self._branch = self._branch, unknown
        for branch in branches:
            scope.values = dict(before)
            self._block(branch, scope)
            outcomes.append(scope.values)
        self._branch, scope.values = outer, {}
        for name in {name: None for outcome in outcomes for name in outcome}:
            first, *others = held = [outcome[name] for outcome in outcomes if name in outcome]
            is_sure = all(one == first for one in others) and (len(held) == len(outcomes) or is_code(first))
            scope.values[name] = first if is_sure else unknown

    def _import(self, node: ast.Import | ast.ImportFrom, scope: Names, unknown: Unknown) -> None:
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                package, module = self.module(top, unknown), self.module(alias.name, unknown)
                scope.values[alias.asname or top] = module if alias.asname else package
            return
        within = scope.path.parent.joinpath(*[".."] * (node.level - 1)) if node.level else None
        module = self.module(node.module or "", unknown, within)
        for alias in node.names:
            if alias.name != "*":
                scope.values[alias.asname or alias.name] = self._attribute(module, alias.name, unknown)
            elif isinstance(module, Names):
                public = {name: value for name, value in module.values.items() if not name.startswith("_")}
                if "__all__" in module.values:
                    listed = module.values["__all__"]
                    if not isinstance(listed, list | tuple):
                        scope.mark_unknown(unknown)
                        continue
                    public = {name: value for name, value in module.values.items() if name in listed}
                scope.update(Names(module.path, public, module.rest), unknown)
            elif node.module == "nonebot":
                for name in ("init", "run", "get_bot", "get_driver", "get_asgi", "get_app"):
                    scope.values[name] = External(f"nonebot.{name}", unknown)
            elif node.level or node.module not in sys.stdlib_module_names:
                scope.mark_unknown(unknown)

    def _assign(self, targets: list[ast.expr], node: ast.expr, scope: Names) -> None:
        match targets, node:
            case [ast.Tuple(elts=names)], ast.Tuple(elts=parts) if len(names) == len(parts):
                values = [self._value(part, scope) for part in parts]
            case _:
                names, values = targets, [self._value(node, scope)] * len(targets)
        for name, value in zip(names, values, strict=True):
            self._store(name, value, scope)

    def _store(self, target: ast.expr | None, value: Any, scope: Names) -> None:
        match target:
            case ast.Name(id=name):
                scope.values[name] = value
            case ast.Tuple() | ast.List() | ast.Starred():
                for part in ast.iter_child_nodes(target):
                    if isinstance(part, ast.expr):
                        self._store(part, _unknown(scope, target), scope)
            case ast.Attribute(value=owner, attr=name):
                self._put(self._value(owner, scope), name, value, _unknown(scope, target))
            case ast.Subscript(value=owner, slice=key):
                self._put(self._value(owner, scope), self._value(key, scope), value, _unknown(scope, target))

    def _put(self, owner: Any, key: Any, value: Any, unknown: Unknown) -> None:
        if isinstance(owner, External):
            self.stores[f"{owner.name}.{key}"] = self._branch or value
        elif isinstance(owner, Names) and isinstance(key, str):
            owner.values[key] = self._branch or value
        elif isinstance(owner, Names):
            owner.mark_unknown(unknown)

    def _value(self, node: ast.expr, scope: Names) -> Any:
        unknown = _unknown(scope, node)
        match node:
            case ast.Constant(value=constant):
                return constant
            case ast.Name(id=name):
                return _look_up(name, scope, External(name, unknown))
            case ast.Attribute(value=owner, attr=name):
                return self._attribute(self._value(owner, scope), name, unknown)
            case ast.Subscript(value=owner, slice=index):
                names, key = self._value(owner, scope), self._value(index, scope)
                if isinstance(names, Names) and isinstance(key, str):
                    return self._item(names, key, unknown)
            case ast.Dict():
                keys = [key and self._value(key, scope) for key in node.keys]
                return self._mapping(list(zip(keys, node.values, strict=True)), scope, unknown)
            case ast.List(elts=parts) | ast.Tuple(elts=parts) | ast.Set(elts=parts):
                items = [self._value(part, scope) for part in parts]
                return items if all(map(is_known, items)) else unknown
            case ast.BoolOp(op=ast.Or(), values=[left, right]):
                first, second = self._value(left, scope), self._value(right, scope)
                if is_known(first):
                    return first or second
                if isinstance(first, Assumed) and is_known(second):
                    return first if first.value else replace(first, value=second)
            case ast.NamedExpr(target=target):
                self._store(target, unknown, scope)
            case ast.Await(value=awaited):
                return self._value(awaited, scope)
            case ast.Call():
                return self._call(node, scope, unknown)
        return unknown

    def _mapping(self, pairs: list[tuple[Any, ast.expr]], scope: Names, unknown: Unknown) -> Names:
        """Return a dict's items or a call's keywords. The key None stands for `**`."""
        names = Names(scope.path)
        for key, node in pairs:
            if isinstance(key, str):
                names.values[key] = self._value(node, scope)
            else:
                names.update(self._value(node, scope) if key is None else None, unknown)
        return names

    def _external(self, name: str, unknown: Unknown) -> Any:
        if name == NONEBOT1_DEFAULTS:
            self.imports.add(name)
            return self._modules.setdefault(Path(name), Module(unknown.path, dict(DEFAULTS_OF_1)))
        return self._environment if name == "os.environ" else External(name, unknown)

    def _attribute(self, owner: Any, name: str, unknown: Unknown) -> Any:
        if isinstance(owner, External):
            return self._external(f"{owner.name}.{name}", unknown)
        if not isinstance(owner, Names):
            return owner if isinstance(owner, Unknown) else unknown
        if name not in owner.values and isinstance(owner, Module) and owner.path.name == "__init__.py":
            return self.module(name, unknown, owner.path.parent)
        return owner if name == "__dict__" else owner.get(name, unknown)

    def _item(self, names: Names, key: str, default: Any) -> Any:
        if names is not self._environment or key in names.values or names.rest:
            return names.get(key, default)
        # NoneBot reads .env without exporting it, so a default beats it unless the script has loaded it.
        written = self._dotenv(".env").get(key)
        if written is not None and not (is_known(default) and default is not None):
            value = plain(written)
            return Assumed(value, key, msg("its value in .env")) if is_known(value) else written
        source = msg("the default in the Python file")
        if written is not None and written != str(default):
            source = msg(
                "{source} (that file does not load .env, so it does not see the other {key} there)",
                source=source,
                key=key,
            )
        return Assumed(default, key, source) if is_known(default) else default

    def _dotenv(self, name: str) -> dict[str, Any]:
        return keys_of(self.folder / name) if (self.folder / name).is_file() else {}

    def _call(self, node: ast.Call, scope: Names, unknown: Unknown) -> Any:
        arguments = [self._value(argument, scope) for argument in node.args]
        keywords = self._mapping([(one.arg, one.value) for one in node.keywords], scope, unknown)
        if any(isinstance(argument, ast.Starred) for argument in node.args):
            keywords.rest = unknown
        if isinstance(node.func, ast.Attribute):
            owner, name = self._value(node.func.value, scope), node.func.attr
            if isinstance(owner, Names) and name in ("get", "update", "setdefault", "pop", "clear"):
                return self._dict_method(owner, name, arguments, keywords, unknown)
            if isinstance(owner, list | set | tuple):
                self._store(node.func.value, unknown, scope)
            function = self._attribute(owner, name, unknown)
        else:
            function = self._value(node.func, scope)
        if isinstance(function, Function):
            return self._enter(function, arguments, keywords, unknown)
        if not isinstance(function, External):
            return unknown
        environment = replace(self._environment, values=dict(self._environment.values))
        self.calls.append(call := Call(replace(function, unknown=unknown), arguments, keywords, environment))
        return self._result(call, scope, unknown)

    def _dict_method(
        self, owner: Names, name: str, arguments: list[Any], keywords: Names, unknown: Unknown
    ) -> Any:
        match name, arguments:
            case "get", [str(key), *default]:
                return self._item(owner, key, default[0] if default else keywords.get("default"))
            case "setdefault", [str(key), value]:
                if owner is self._environment and is_known(value):
                    value = Assumed(value, key, msg("the default in the Python file"))
                self._put(owner, key, owner.get(key, value), unknown)
            case "update", _ if not self._branch:
                for other in (*arguments, keywords):
                    owner.update(other, unknown)
            case _ if name != "get":
                owner.mark_unknown(unknown)
        return unknown

    def _result(self, call: Call, scope: Names, unknown: Unknown) -> Any:
        """Return what an external call gives, for the few whose effect is known."""
        match call.function.name, call.arguments:
            case "os.getenv", [str(key), *_]:
                return self._item(self._environment, key, call.argument(1, "default"))
            case "dotenv.load_dotenv", _:
                self._load_dotenv(call, unknown)
            case name, [value] if name in _CONVERSIONS and is_known(plain(value)):
                try:
                    converted = _CONVERSIONS[name](plain(value))
                except (ValueError, TypeError, OverflowError):
                    return unknown
                return replace(value, value=converted) if isinstance(value, Assumed) else converted
            case "int" | "str", [External() as value]:
                return value
            case "dict", _:
                names = Names(scope.path)
                for other in (*call.arguments, call.keywords):
                    names.update(other, unknown)
                return names
            case "importlib.import_module", [str(name)] if name.replace(".", "_").isidentifier():
                return self.module(name, unknown) if not name.startswith(".") else unknown
            case "vars", [owner]:
                return owner
            case "globals" | "locals" | "vars", []:
                return scope
            case "setattr", [owner, key, value]:
                self._put(owner, key, value, unknown)
            case "exec", _:
                scope.mark_unknown(unknown)
        return External(f"{call.function.name}()", unknown)

    def _load_dotenv(self, call: Call, unknown: Unknown) -> None:
        name = call.argument(0, "dotenv_path") or ".env"
        if isinstance(name, External) and name.name == "dotenv.find_dotenv()":
            name = ".env"
        if not isinstance(name, str):
            self._environment.mark_unknown(unknown)
            return
        overrides = call.keywords.get("override") is True
        for key, value in self._dotenv(name).items():
            if overrides or key not in self._environment.values:
                is_sure = overrides or not is_known(value)
                value = value if is_sure else Assumed(value, key, msg("its value in {name}", name=name))
                self._put(self._environment, key, value, unknown)

    def _enter(self, function: Function, arguments: list[Any], keywords: Names, unknown: Unknown) -> Any:
        function.is_called, spec = True, function.node.args
        scope = Names(function.scope.path, outer=function.scope)
        positional = [*spec.posonlyargs, *spec.args]
        defaults = [*[None] * (len(positional) - len(spec.defaults)), *spec.defaults, *spec.kw_defaults]
        for parameter, default in zip([*positional, *spec.kwonlyargs], defaults, strict=True):
            # A decorator, such as click's, may pass anything.
            is_used = default and not function.node.decorator_list
            value = self._value(default, function.scope) if default and is_used else unknown
            scope.values[parameter.arg] = keywords.get(parameter.arg, value)
        others = {key: value for key, value in keywords.values.items() if key not in scope.values}
        for parameter, argument in zip(positional, arguments, strict=False):
            scope.values[parameter.arg] = argument
        if spec.vararg:
            scope.values[spec.vararg.arg] = unknown
        if spec.kwarg:
            scope.values[spec.kwarg.arg] = replace(keywords, values=others)
        is_plain = self._follow(function.node.body, scope) and not function.node.decorator_list
        return scope.values.get(_RETURNED) if is_plain else unknown


def _unknown(scope: Names, node: ast.stmt | ast.expr) -> Unknown:
    cause = msg("it depends on line {line}, and init does not run the file", line=node.lineno)
    return Unknown(scope.path, cause)


def _look_up(name: str, scope: Names, default: Any = None) -> Any:
    if name in scope.values:
        return scope.values[name]
    return _look_up(name, scope.outer, default) if scope.outer else default
