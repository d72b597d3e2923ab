"""The written pages against the code, and against each other."""

import re
from collections import Counter
from functools import cache
from itertools import pairwise
from typing import get_args
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from hub.action import Status
from hub.onebot.classes import CLASSES
from hub.onebot.replies import Retcode
from hub.records import Fate
from hub.relay.link import DROP_REASONS
from observe.turns.labels import SILENCE_LABELS, Evidence
from onebot_hub.loading import load
from tests.manual.blocks import PAGES, READMES, ROOT, text_of
from tests.observe.asking import request


@cache
def tokens_of(page):
    return MarkdownIt().enable("table").parse(text_of(page))


def links_of(page):
    inline = [child for token in tokens_of(page) for child in token.children or ()]
    return [target for child in inline if (target := child.attrGet("href") or child.attrGet("src"))]


def anchors_of(page):
    """As GitHub names them."""
    tokens, seen, anchors = tokens_of(page), Counter(), set()
    for opening, heading in pairwise(tokens):
        if opening.type == "heading_open":
            words = "".join(child.content for child in heading.children).lower()
            name = re.sub(r"[^\w\- ]", "", words).replace(" ", "-")
            anchors.add(f"{name}-{seen[name]}" if seen[name] else name)
            seen[name] += 1
    return anchors


def resolves(page, link):
    parts = urlsplit(link)
    target = (ROOT / page).parent / unquote(parts.path) if parts.path else ROOT / page
    return target.exists() and (not parts.fragment or unquote(parts.fragment) in anchors_of(target))


def examples_of(page):
    return [token.content for token in tokens_of(page) if token.info == "toml"]


@pytest.mark.parametrize(
    "page", [page for page in READMES + PAGES if examples_of(page) and page != "docs/guide/test-suites.md"]
)
def test_config_examples_load(page, tmp_path, monkeypatch):
    for example in examples_of(page):
        for name in re.findall(r"\$\{(\w+)\}", example):
            monkeypatch.setenv(name, "a-value")
        upstream = "" if "[[upstream]]" in example else '[[upstream]]\ntype = "ws-listen"\n'
        (tmp_path / "example.toml").write_text(example + upstream, encoding="utf-8")
        load(tmp_path / "example.toml")


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("docs/reference/ledgers.md", [f"`{reason}`" for reason in DROP_REASONS]),
        ("docs/guide/limit-bots.md", [f"`{name}`" for name in CLASSES]),
        ("docs/reference/ledgers.md", [f"`{name}`" for name in (*get_args(Fate), *get_args(Status))]),
        ("docs/reference/limits.md", [f"\n| {retcode.value} |" for retcode in Retcode]),
        (
            "docs/guide/history.md",
            [f"`{word}`" for word in (*get_args(Evidence), *SILENCE_LABELS)],
        ),
    ],
    ids=["drop reasons", "action classes", "fates and statuses", "retcodes", "evidence and silence"],
)
def test_the_manual_explains_every_one(page, names):
    assert [name for name in names if name not in text_of(page)] == []


@pytest.mark.parametrize("readme", READMES)
def test_the_readme_lists_every_page(readme):
    assert set(PAGES) - set(links_of(readme)) == set()


def test_relative_links_and_their_anchors_resolve():
    links = [(page, link) for page in READMES + PAGES for link in links_of(page) if not urlsplit(link).scheme]
    assert [f"{page}: {link}" for page, link in links if not resolves(page, link)] == []


async def test_the_manual_names_every_metric(rig):
    await rig.start_hub()
    names = re.findall(r"# TYPE onebot_hub_(\w+)", (await request(rig, "GET", "/metrics"))[1])
    assert (
        names and [name for name in names if f"`{name}`" not in text_of("docs/reference/findings.md")] == []
    )


def test_the_readmes_give_the_same_headline_figures():
    english, chinese = (
        re.findall(r"\d[\d,.]*\d|\d", text_of(page).partition(heading)[2].partition("\n## ")[0])
        for page, heading in zip(READMES, ("## Speed", "## 速度"), strict=True)
    )
    assert english and sorted(english) == sorted(chinese)
