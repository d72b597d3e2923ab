"""The Chinese catalog against the source. `python -m scripts.catalog` updates it."""

import ast
import re
from functools import cache
from string import Formatter

import pytest

from hub.i18n import lookup, translate
from scripts import catalog
from storage.translatable import edited, join, msg, text_of

TEMPLATE_AT = {"msg": 0, "tr": 0, "msg_in": 1}
TEXTS_AT = {"OperationError": (0,), "Finding": (2, 3), "Operation": (3,), "StorageError": (0,)}
"""By class, the arguments that an operator reads."""


@cache
def translations():
    return {(one.context, one.id): one.string for one in catalog.read() if one.id}


def calls_of(names):
    for path in catalog.source_files():
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Call):
                name = getattr(node.func, "id", getattr(node.func, "attr", ""))
                if name in names:
                    yield f"{path.relative_to(catalog.ROOT).as_posix()}:{node.lineno}", name, node


def fields_of(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name}


def is_plain_text(node):
    if isinstance(node, ast.JoinedStr):
        return any(map(is_plain_text, node.values))
    return isinstance(node, ast.Constant) and re.search("[a-z]+ [a-z]+", str(node.value))


def test_every_message_has_a_translation_and_no_other_does():
    wanted = catalog.wanted_messages()
    assert sorted(text for context, text in wanted if not translations().get((context, text))) == []
    assert sorted(text for _, text in translations().keys() - wanted) == []


def test_the_compiled_catalog_is_current():
    assert catalog.MO_FILE.read_bytes() == catalog.compiled(catalog.read())


def test_each_template_is_a_literal_and_is_given_its_values():
    faults = []
    for place, name, call in calls_of(TEMPLATE_AT):
        template, given = call.args[TEMPLATE_AT[name]], {one.arg for one in call.keywords}
        if not isinstance(template, ast.Constant):
            faults.append(f"{place}: no literal")
        elif given and None not in given and given != fields_of(template.value):
            faults.append(f"{place}: {given ^ fields_of(template.value)}")
    assert faults == []


def test_a_translation_has_the_values_of_its_english():
    names = re.compile(r"\{(\w+)").findall
    pairs = [(english, chinese) for (_, english), chinese in translations().items()]
    assert [english for english, chinese in pairs if set(names(english)) != set(names(chinese))] == []


def test_no_error_finding_or_summary_is_left_unmarked():
    unmarked = [
        place
        for place, name, call in calls_of(TEXTS_AT)
        if any(is_plain_text(text) for index in TEXTS_AT[name] for text in call.args[index : index + 1])
        and not (
            place.startswith("agent/") and name in ("Operation", "OperationError")
        )  # a model reads these
    ]
    assert unmarked == []


def test_a_message_is_english_until_it_is_translated():
    text = msg("{problem}. Nothing was saved", problem=ValueError(msg("the hub is stopping")))
    assert text == translate(text, "en") == "the hub is stopping. Nothing was saved"
    assert translate(text, "zh") == lookup(text.template, "zh").format(
        problem=lookup("the hub is stopping", "zh")
    )
    assert not re.search("[a-z]{4}", translate(text, "zh"))


@pytest.mark.parametrize("typed", ["the hub is stopping", "{problem}", "{0.__class__}", "{"])
def test_text_from_a_user_is_neither_translated_nor_formatted(typed):
    assert translate(typed, "zh") == typed
    assert typed in translate(msg("{problem}. Nothing was saved", problem=typed), "zh")
    assert translate(join(": ", [typed, msg("the hub is stopping")]), "zh").startswith(f"{typed}: ")


def test_masking_a_message_masks_it_in_every_language():
    error = OSError(msg("{problem}. Nothing was saved", problem=ValueError("key hunter2")))
    masked = edited(text_of(error), lambda text: text.replace("hunter2", "***"))
    assert masked == "key ***. Nothing was saved"
    assert translate(masked, "zh").startswith("key ***") and "Nothing" not in translate(masked, "zh")
