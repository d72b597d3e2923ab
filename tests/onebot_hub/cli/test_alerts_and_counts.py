"""The commands for alerts and counts."""

from observe.alerts import delivery
from tests.rig.processes import as_toml


async def test_counts_show_only_the_columns_that_were_asked_for(run, talk):
    code, out, _ = await run("history", "counts", "bot，command", "--days", "2")
    assert code == 0
    assert [line.split() for line in out.splitlines()[1:]] == [
        ["bot", "command", "answered", "posts", "failed"],
        ["dice", "/roll", "1", "1", "0"],
    ]
    code, _, err = await run("counts", "--last-day", "soon")
    assert code and "write a day as" in err


async def test_alerts_are_tested_without_a_running_hub(rig, run, monkeypatch):
    async def deliver(messages, report):
        for url in messages:
            report(url, "no room" if url.startswith("bark") else "")

    assert "Alerts are off" in (await run("alerts"))[1]
    await rig.stop_hub()
    monkeypatch.setattr(delivery, "deliver", deliver)
    document = rig.document | {"alerts": {"urls": ["feishu://token", "bark://host/key"]}}
    rig.path.write_text(as_toml(document), encoding="utf-8")
    code, out, _ = await run("alerts", "test")
    assert (code, out.splitlines()) == (1, ["URL 1 (feishu) took the test.", "URL 2 (bark) failed: no room"])
