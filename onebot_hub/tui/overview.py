"""The overview: upstream, hub and bots at a glance, and the hub's health."""

from collections.abc import Iterator

from rich.text import Text

from hub.i18n import tr, translate
from observe.health_labels import summary, trouble_label
from observe.operations.results import HealthReport, HubStatus, PeerStatus
from onebot_hub.terms import term, worker_label
from onebot_hub.tui import look
from onebot_hub.tui.columns import Column, Table, dotted, fit, remark
from onebot_hub.tui.safe import plain
from onebot_hub.tui.view import TextView, sections
from storage.translatable import msg, msg_in

_RATE_OVER = 5

_PEER = (
    Column(msg("name"), 10, share=1),
    Column(msg("state"), 12),
    Column(msg("type"), 9, needs=100),
    Column(msg_in("duration", "for"), 6, needs=110),
)
_SPARK = Column(msg("events/s"), 8, share=6), Column("", 5, right=True)
_UPSTREAMS = (
    *_PEER,
    *_SPARK,
    Column(msg("events"), 6, right=True),
    Column(msg("account"), 11, right=True),
    Column(msg("quiet"), 6, right=True),
)
_LINKS = (
    *_PEER,
    Column(msg("events/s"), 8, share=3),
    Column("", 5, right=True),
    Column(msg("actions/s"), 9, share=3, needs=100),
    Column(msg("actions"), 7, right=True),
    Column(msg("queue"), 5, right=True),
    Column(msg_in("column", "dropped"), 7, right=True, needs=110),
    Column(msg("errors"), 6, right=True),
    Column(msg("latency"), 7, right=True),
)


class Overview(TextView):
    def hub_changed(self) -> None:
        self.text.redraw()

    def lines(self, width: int) -> Iterator[Text]:
        status = self.session.status
        if status is None:
            yield plain(tr("This needs a running hub."), look.MUTED)
            return
        yield plain(summary(status["health"]), look.colour_of(status["health"]["level"]))
        parts = {
            tr("Upstream"): self._upstreams(status, Table(_UPSTREAMS, width)),
            tr("Hub"): self._hub(status, width),
            tr("Bots"): self._links(status, Table(_LINKS, width)),
            tr("Findings"): _findings(status["health"]),
        }
        yield from sections(parts, width)

    def _upstreams(self, status: HubStatus, table: Table) -> Iterator[Text]:
        yield table.heading()
        for one in status["upstreams"]:
            rates, quiet_s = self.session.rates.of(one["name"], "events"), one["quiet_s"]
            cells = [
                *_peer(plain(one["name"], look.BRIGHT), one),
                look.sparkline(rates, table.widths[len(_PEER)]),
                _rate(rates),
                _number(one["events"]),
                plain(one["account"]),
                plain("–" if quiet_s is None else look.span(quiet_s), look.MUTED),
            ]
            yield table.line(cells)

    def _hub(self, status: HubStatus, width: int) -> Iterator[Text]:
        ledgers, index = status["ledgers"], status["index"]
        behind = index["behind_bytes"] / 2**20
        yield dotted(
            plain(tr("version {version}", version=status["version"])),
            plain(tr("preset {preset}", preset=status["preset"])),
            plain(tr("up {up}", up=look.span(status["uptime_s"]))),
            plain(tr("{records} records", records=look.count(ledgers["seq"]))),
            plain(tr("{count} lost", count=ledgers["lost"]), look.BAD) if ledgers["lost"] else "",
        )
        if worker := worker_label(status):
            yield plain(translate(worker), look.MUTED)
        totals = (tr("events"), "events", look.ACCENT), (tr("actions"), "actions", look.GOOD)
        for label, counter, colour in totals:
            room = max(width - 33, 1)
            rates = self.session.rates.of("", counter)[-room:]
            peak = plain(tr("peak {rate}/s", rate=look.count(max(rates, default=0))), look.MUTED)
            yield Text.assemble(
                fit(plain(label, look.MUTED), 9),
                look.sparkline(rates, room, colour),
                fit(_rate(rates) + "/s", 9, right=True),
                fit(peak, 15, right=True),
            )
        if behind >= 1:
            yield remark(tr("the index is {mib:.0f} MiB behind the ledgers", mib=behind), look.WARN)

    def _links(self, status: HubStatus, table: Table) -> Iterator[Text]:
        yield table.heading() if status["links"] else plain(tr("No bot is configured."), look.MUTED)
        for link in status["links"]:
            sent, acted = (self.session.rates.of(link["name"], counter) for counter in ("sent", "actions"))
            name = look.bot(link["bot"])
            if link["name"] != link["bot"]:
                name += plain(f" {link['name']}", look.MUTED)
            cells = [
                *_peer(name, link),
                look.sparkline(sent, table.widths[len(_PEER)]),
                _rate(sent),
                look.sparkline(acted, table.widths.get(len(_PEER) + 2, 1), look.GOOD),
                _number(link["actions"]),
                _number(link["queued"], look.WARN),
                _number(sum(link["dropped"].values()), look.BAD),
                _number(link["errors"], look.BAD),
                plain(look.millis(link["latency_ms"])),
            ]
            yield table.line(cells)
            if reasons := ", ".join(f"{count:,} {term(why)}" for why, count in link["dropped"].items()):
                yield remark(tr("dropped: {reasons}", reasons=reasons), look.WARN)


def _peer(name: Text, peer: PeerStatus) -> list[Text]:
    since = plain(look.span(peer["for_s"]), look.MUTED)
    return [name, _state(peer), plain(peer["type"], look.MUTED), since]


def _state(peer: PeerStatus) -> Text:
    """Return the state of an upstream or link, which is "connected" only while messages can pass."""
    if trouble := trouble_label(peer):
        return plain(f"○ {translate(trouble)}", look.BAD)
    mark = "●" if peer["state"] == "connected" else "○"
    return plain(f"{mark} {term(peer['state'])}", look.colour_of(peer["state"]))


def _findings(health: HealthReport) -> Iterator[Text]:
    """Yield the lines of the findings with their cures, and then those of the notes."""
    if not health["findings"]:
        yield plain("✓ ", look.GOOD) + plain(tr("The doctor finds nothing wrong."), look.MUTED)
    for finding in health["findings"]:
        yield plain(f"! {finding['subject']}: ", look.colour_of(finding["level"])) + plain(finding["text"])
        if finding["cure"]:
            yield remark(finding["cure"], look.MUTED)
    for note in health["notes"]:
        yield plain(f"· {note['subject']}: {note['text']}", look.MUTED)


def _rate(rates: list[float]) -> Text:
    rate = sum(rates[-_RATE_OVER:]) / max(len(rates[-_RATE_OVER:]), 1)
    return plain(f"{rate:.1f}" if rate < 100 else f"{rate:.0f}", "" if rate else look.FAINT)


def _number(number: int, colour: str = "") -> Text:
    return plain(look.count(number), colour if number else look.FAINT)
