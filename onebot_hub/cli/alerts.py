"""The commands that list alerts and test them."""

from dataclasses import replace

import typer

from hub.i18n import tr
from observe.alerts import spec
from observe.alerts.spec import AlertList, AlertsTables, AlertsTested, Destination
from onebot_hub.cli.calls import CliCall
from onebot_hub.cli.operations import command_for
from onebot_hub.cli.tables import clock, line, table
from onebot_hub.loading import load
from onebot_hub.terms import delivery_label, owed_label
from storage.translatable import msg


def _show_list(result: AlertList) -> None:
    if not result["destinations"]:
        line(tr("Alerts are off. Give `urls` under [alerts]."), "yellow")
    _show_destinations([one for one in result["destinations"] if one["problem"]])
    rows = [
        (
            clock(one["began"]),
            clock(one["ended"]) if one["ended"] else tr("not yet"),
            owed_label(one),
            one["title"],
            one["text"],
        )
        for one in reversed(result["items"])
    ]
    table(msg("time|over|delivery|trouble|text"), rows)
    if not rows:
        line(tr("There has been no alert."))


def _show_destinations(destinations: list[Destination]) -> None:
    for one in destinations:
        line(delivery_label(one), "red" if one["problem"] else "green")


async def _test(call: CliCall[AlertsTested]) -> None:
    """Have the hub send the test. If it is stopped, send it from here."""
    from observe.admin.client import HubDownError
    from observe.alerts.delivery import send_test

    try:
        tested = await call.result()
    except HubDownError:
        if call.hub.url:
            raise
        config = load(call.hub.config)
        tested = await send_test(AlertsTables.of(config).alerts, config.language)
    call.show(tested)
    if not tested["ok"]:
        raise typer.Exit(1)


GROUP = replace(
    command_for(spec.ALERTS, _show_list),
    summary=msg("List the recent alerts, or send a test."),
    children={"test": command_for(spec.TEST, lambda one: _show_destinations(one["destinations"]), run=_test)},
)
