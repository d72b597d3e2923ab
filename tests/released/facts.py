"""Flattens schemas and results to one fact for each key, and lists what a later version has broken.

A version may add and widen. It may not remove, rename, narrow, change a default or require more.
"""

_FLOORS = ("minimum", "exclusiveMinimum", "minLength", "minItems")
_CEILINGS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")
_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}


def inputs_of(schema, name):
    """Returns the rule of each key of a JSON Schema, by a path such as `name.rows[].id`."""

    def variants(node):
        if "$ref" in node:
            return variants(schema["$defs"][node["$ref"].rpartition("/")[2]])
        inner = node.get("anyOf") or node.get("oneOf")
        return [one for variant in inner for one in variants(variant)] if inner else [node]

    def walk(node, path, required=False):
        forms = variants(node)
        values = [form for form in forms if form.get("type") != "null"]
        rule = {"types": sorted({form.get("type", "any") for form in forms})}
        if all("enum" in form or "const" in form for form in values):
            rule["choices"] = [one for form in values for one in form.get("enum", [form.get("const")])]
        for form in values:
            rule |= {key: form[key] for key in (*_FLOORS, *_CEILINGS, "pattern") if key in form}
        if "default" in node and not any("properties" in form for form in forms):
            rule["default"] = node["default"]
        yield path, rule | ({"required": True} if required else {})
        for form in values:
            for key, inner in form.get("properties", {}).items():
                yield from walk(inner, f"{path}.{key}", key in form.get("required", ()))
            for keyword, step in (("items", "[]"), ("additionalProperties", ".*")):
                if isinstance(form.get(keyword), dict):
                    yield from walk(form[keyword], path + step)

    return dict(walk(schema, name))


def outputs_of(results):
    """Returns the types at each key of the `(name, result)` pairs. A null says only that it exists."""
    seen = {}

    def walk(value, path):
        seen.setdefault(path, set()).update([] if value is None else [_TYPES[type(value)]])
        if isinstance(value, dict):
            for key, inner in value.items():
                walk(inner, f"{path}.{key}")
        elif isinstance(value, list):
            for inner in value:
                walk(inner, f"{path}[]")

    for name, result in results:
        walk(result, name)
    return {path: {"gives": sorted(types)} for path, types in seen.items()}


def broken(then, now):
    """Returns a sentence for each fact of `then` that `now` does not keep."""
    found = [f"{path} is gone" for path in then if path not in now]
    for path, rule in now.items():
        if path in then:
            found += [f"{path}: {change}" for change in _narrowed(then[path], rule)]
        elif rule.get("required") and path.rpartition(".")[0] in then:
            found.append(f"{path} is new and required")
    return found


def _narrowed(then, now):
    for key in sorted(then.keys() | now.keys()):
        old, new = then.get(key), now.get(key)
        if key == "types":
            taken = {*new, *(["integer"] if "number" in new else [])}
            is_kept = "any" in new or set(old) <= taken
        elif key in ("choices", *_FLOORS, *_CEILINGS, "pattern", "required") and None in (old, new):
            is_kept = new is None  # a limit may be lifted, but none may be added
        elif key in ("choices", "gives", "labels"):
            is_kept = all(one in (new or ()) for one in old or ())
        elif key in _FLOORS:
            is_kept = new <= old
        elif key in _CEILINGS:
            is_kept = new >= old
        else:
            is_kept = key not in then or (key in now and old == new)
        if not is_kept:
            yield f"{key} was {old!r} and is now {new!r}"


def lost(then, now, place="", may_differ=()):
    """Returns what a stored answer had and today's lacks. Keys may be added, and items appended."""
    if isinstance(then, dict) and isinstance(now, dict):
        pairs = [(f".{key}", then[key], now.get(key)) for key in then if key not in may_differ]
    elif isinstance(then, list) and isinstance(now, list) and len(now) >= len(then):
        pairs = [(f"[{at}]", item, now[at]) for at, item in enumerate(then)]
    else:
        return [] if then == now else [f"{place}: {then!r} is now {now!r}"]
    return [one for step, old, new in pairs for one in lost(old, new, place + step, may_differ)]
