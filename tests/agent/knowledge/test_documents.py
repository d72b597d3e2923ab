import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.abilities.knowledge.documents import Document, UnreadableError, read_document
from agent.abilities.knowledge.passages import MAX_BYTES, Passage, passages_of

RULES = "# 群规\n\n## 广告\n发广告的成员禁言七天，第二次直接移出本群。\n\n## 改名\n入群后请改群名片。\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_reads_the_same_however_it_was_saved(encoding, newline):
    assert read_document(RULES.replace("\n", newline).encode(encoding), ".md").pages == [RULES]


def test_a_page_keeps_its_headings_lists_and_tables_and_loses_its_furniture():
    page = """<!doctype html><title> Shop
    help</title><style>p {}</style><nav>Home</nav><h2>Fees &amp; tax</h2><p>Pay <b>by</b>
    card.<script>track()</script><p hidden>Old</p><ul><li>One<li>Two</ul><table><tr><td>EU<td>5</table>"""
    text = "## Fees & tax\n\nPay by card.\n\n- One\n- Two\n\nEU | 5"
    assert read_document(page.encode(), "") == Document("Shop help", [text])
    assert "<nav>" in read_document(page.encode(), ".md").pages[0]


def test_a_deeply_nested_page_is_read():
    assert read_document(b"<div>" * 3000 + b"deep", ".html").pages == ["deep"]


def test_without_the_extra_a_pdf_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    with pytest.raises(UnreadableError, match=r"uv tool install .*\[pdf\]"):
        read_document(b"%PDF-1.4", ".pdf")


def test_a_passage_is_placed_by_its_headings_and_code_has_none():
    text = "# A\n## B\none\n```\n# comment\n```\n### C\ntwo\n## D ##\nthree"
    assert passages_of(Document("", [text])) == [
        Passage("A > B", "# A\n## B\none\n```\n# comment\n```"),
        Passage("A > B > C", "### C\ntwo"),
        Passage("A > D", "## D ##\nthree"),
    ]


PIECES = st.sampled_from(
    ["\n", "\n\n", "# 题\n", "```\n", "句子。", "word ", "长" * 500, "😀" * 300, "x" * 1200]
)


@settings(max_examples=60)
@given(st.lists(PIECES, max_size=12).map("".join))
def test_passages_are_short_and_lose_nothing(text):
    passages = [passage.text for passage in passages_of(Document("", [text]))]
    assert all(0 < len(passage.encode()) <= MAX_BYTES for passage in passages)
    assert "".join("".join(passages).split()) == "".join(text.split())


def test_an_accordion_keeps_its_questions_and_closed_panels_their_answers():
    page = """<h2><button>Invoice?</button></h2><div>Yes.</div>
    <button aria-controls="a b">Cash?</button><button>Card?</button><div id=b hidden>No.</div>
    <div role=tabpanel hidden>Two years.</div><div hidden=until-found>Found.</div><p id=c hidden>Old"""
    assert read_document(page.encode(), ".html").pages == [
        "## Invoice?\n\nYes.\nCash? Card?\nNo.\nTwo years.\nFound."
    ]


def test_underlined_headings_count_but_not_front_matter_rules_lists_or_code():
    text = (
        "---\ntitle: x\n---\n停车\n====\n地下\n--\n免费\n\n---\n- 甲\n---\n```\nls\n===\n```\n\n餐饮\n==\n有"
    )
    assert [(one.place, one.text[:2]) for one in passages_of(Document("", [text]))] == [
        ("", "--"),
        ("停车 > 地下", "停车"),
        ("餐饮", "餐饮"),
    ]
