import json

from agent.core.tools.schemas import flattened


def test_a_foreign_schema_loses_what_providers_refuse():
    given = {
        "$defs": {"Order": {"enum": ["new", "hot", None], "title": "Order"}},
        "required": ["query", "gone"],
        "properties": {
            "query": {"type": "string", "minLength": 1, "description": "Words"},
            "page": {"type": ["null", "integer"], "maximum": 9},
            "order": {"anyOf": [{"type": "null"}, {"$ref": "#/$defs/Order"}], "description": "How"},
            "tags": {"type": "array"},
            "odd": True,
        },
    }
    assert flattened(given) == {
        "type": "object",
        "required": ["query"],
        "properties": {
            "query": {"type": "string", "description": "Words"},
            "page": {"type": "integer"},
            "order": {"type": "string", "description": "How", "enum": ["new", "hot"]},
            "tags": {"type": "array", "items": {"type": "string"}},
            "odd": {"type": "string"},
        },
    }
    assert flattened({}) == flattened({"$ref": "#"}) == {"type": "object", "properties": {}}


def test_a_schema_that_refers_to_itself_stays_small():
    assert len(json.dumps(flattened({"properties": {name: {"$ref": "#"} for name in "abcdefghij"}}))) < 10_000
