"""All that a release offered still works in this version. Additions pass; see `facts.py` for the rule."""

import asyncio
import json

import pytest

from tests.released.facts import broken
from tests.released.inside import declared
from tests.released.outside import HERE, Outside
from tests.released.tour import tour

RELEASES = sorted(path.parent.name for path in HERE.glob("*/interface.json"))


@pytest.mark.timeout(300)
async def test_every_pinned_name_still_works(tmp_path):
    now = await asyncio.to_thread(declared) | await tour(tmp_path)
    faults = [
        f"{release}, {section}: {fault}"
        for release in RELEASES
        for section, then in json.loads((HERE / release / "interface.json").read_bytes()).items()
        for fault in broken(then, now[section])
    ]
    assert RELEASES and not faults, "\n".join(faults)


@pytest.mark.parametrize("release", RELEASES)
async def test_a_config_and_a_suite_with_every_key_still_load(release, tmp_path):
    async with Outside(tmp_path) as hub:
        code, _, error = await hub.type("check", "--config", HERE / release / "every-key.toml")
        assert code == 0, error
        # No hub listens there. The suite is read first, so the run gets that far only if the file is good.
        suite, nobody = HERE / release / "every-suite-key.toml", hub.document["admin"]["url"]
        _, out, error = await hub.type("probe", "--suite", suite, "--url", nobody)
        assert "no hub answers" in out + error
