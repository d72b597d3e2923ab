"""Makes pydantic's own error messages translatable."""

from typing import TYPE_CHECKING

from storage.translatable import Translatable, msg, text_of

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails


def validation_message(detail: "ErrorDetails") -> str:
    """Return the message of one validation error: the validator's own, or pydantic's."""
    values = detail.get("ctx", {})
    if isinstance(cause := values.get("error"), Exception):
        return text_of(cause)
    if " or " in values.get("expected", ""):
        others, _, last = values["expected"].rpartition(" or ")
        values = {"expected": msg("{others} or {last}", others=others, last=last)}
    english, template = detail["msg"], _templates().get(detail["type"])
    return Translatable(str(template), values, english=english) if template else english


def _templates() -> dict[str, str]:
    """Return, by pydantic's type of error, the sentence to translate. The English stays pydantic's."""
    kinds = {
        "missing": msg("Field required"),
        "extra_forbidden": msg("Extra inputs are not permitted"),
        "string_type string_unicode": msg("Input should be a valid string"),
        "int_type int_parsing int_parsing_size int_from_float": msg("Input should be a valid integer"),
        "float_type float_parsing finite_number": msg("Input should be a valid number"),
        "bool_type bool_parsing": msg("Input should be a valid boolean"),
        "list_type tuple_type": msg("Input should be a valid list"),
        "dict_type model_type model_attributes_type": msg("Input should be a valid dictionary"),
        "literal_error enum": msg("Input should be {expected}"),
        "greater_than": msg("Input should be greater than {gt}"),
        "greater_than_equal": msg("Input should be greater than or equal to {ge}"),
        "less_than": msg("Input should be less than {lt}"),
        "less_than_equal": msg("Input should be less than or equal to {le}"),
        "string_too_short": msg("String should have at least {min_length} characters"),
        "string_too_long": msg("String should have at most {max_length} characters"),
        "string_pattern_mismatch": msg("String should match pattern '{pattern}'"),
        "too_short": msg("List should have at least {min_length} items"),
        "too_long": msg("List should have at most {max_length} items"),
    }
    return {kind: template for names, template in kinds.items() for kind in names.split()}
