import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.providers.strip_markup import has_markup, speakable


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("<think>a</think>\n\n你好", "你好"),
        ("<THINKING>a</THINKING>b<thought>c</thought>d", "bd"),
        ("reasoning</think>", ""),
        ("<think>never closed", ""),
        ("<think>a<think>b</think>c</think>d", "d"),
        ("a<tool_call>{}</tool_call>b", "ab"),
        ('a<tool_call>{"name": "cut', "a"),
        ("a</｜DSML｜parameter></｜DSML｜invoke>", "a"),
        ("a<｜DSML｜inv", "a"),
        ('<tool_response>\n{"sent":true}\n</tool_response>', ""),
        ("a<function=f><parameter=k>v</parameter></function>b", "ab"),
        ('a<minimax:tool_call><invoke name="f"></invoke></minimax:tool_call>b', "ab"),
        ("a<|tool_calls_section_begin|><|tool_call_begin|>f<|tool_calls_section_end|>b", "ab"),
        ("a<｜tool▁calls▁begin｜>f", "a"),
        ("a<thi<tool_call></tool_call>nk>b", "a"),
    ],
)
def test_reasoning_and_markup_go(text, said):
    assert speakable(text) == said


@pytest.mark.parametrize(
    "text",
    [
        "1 < 2 | 3 > 2",
        "I think <b>so</b>",
        "std::function<void()>",
        "用 `<think>` 和 `</think>` 包住",
        "</function>",
    ],
)
def test_ordinary_text_stays(text):
    assert speakable(text) == text


PIECES = [
    "<think>",
    "</think>",
    "<tool_call>",
    "</tool_call>",
    "<｜DSML｜",
    "</|DSML|",
    "<",
    "thi",
    "nk>",
    ">",
    "a",
]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_no_tag_survives(text):
    said = speakable(text)
    assert not has_markup(said) and "<think>" not in said and "</think>" not in said
