import json
import tomllib

import pytest

from storage.encoding import display_json
from storage.toml_edit import multiline


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        ({"文": [1, None]}, '{"文":[1,null]}'),
        ({20001: "群"}, '{"20001":"群"}'),
        ({"文": 2**70}, f'{{"文":{2**70}}}'),
        ("签到\ud83d", '"签到\ufffd"'),
    ],
    ids=["chinese", "number as key", "huge number", "half an emoji"],
)
def test_json_for_display_takes_whatever_a_member_can_send(value, shown):
    assert display_json(value) == shown
    assert json.loads(display_json(value, indent=True)) == json.loads(shown)


@pytest.mark.parametrize("text", ["一行", "a\nb", "\na\n", 'a\n"""', 'a\\\nb"', "a\r\nb\x1b"])
def test_text_of_several_lines_reads_back_from_toml(text):
    assert tomllib.loads(f"key = {multiline(text).as_string()}") == {"key": text}
