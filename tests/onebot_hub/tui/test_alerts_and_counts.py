"""The parts Counts and Alerts of the rules view."""

from observe.alerts import addon, delivery
from tests.observe.asking import ask
from tests.observe.test_counts import a_day_of_traffic
from tests.onebot_hub.tui.driving import inspecting


async def test_counts_by_each_dimension_and_an_alert_that_is_not_delivered(rig, monkeypatch):
    async def refuse(messages, report):
        for url in messages:
            report(url, "[bold]no room")

    monkeypatch.setattr(delivery, "deliver", refuse)
    monkeypatch.setattr(addon, "LOOK_EVERY_S", 0.05)
    alerts = {"urls": ["mailto://me:secret-code@example.com"], "after_s": 0, "ignore": ["upstream", "two"]}
    one = await a_day_of_traffic(rig, language="en", alerts=alerts)
    await one.stop()
    await ask(rig, "counts")  # until the index has caught up
    async with inspecting(rig, size=(100, 36)) as driver:
        await driver.press("R")
        await driver.click("Counts")
        await driver.sees("Posts by day", "group:20002")
        await driver.press("b", "b")
        await driver.sees("/roll", "(other)", without=["group:20002"])
        await driver.press("b", "p", "p")
        await driver.sees("[CQ:at,qq=all]", without=["Posts by day"])
        await driver.click("Alerts")
        await driver.sees("a bot is not connected (one)", "owed to URL 1", "failed: [bold]no room")
        await driver.press("t")
        await driver.sees("Test of alerts", without=["Testing…", "secret-code"])
