"""Gives Prometheus the status. It is read at each scrape, so the relay keeps no second set of counters."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from observe.operations.results import HealthReport, HubStatus

_PER_UPSTREAM = (
    ("upstream_events", CounterMetricFamily, "events", "Events received."),
    ("upstream_pending_actions", GaugeMetricFamily, "pending", "Actions not answered yet."),
    ("upstream_last_message_timestamp_seconds", GaugeMetricFamily, "last_message", "Last message."),
)
_PER_LINK = (
    ("link_events", CounterMetricFamily, "sent", "Events written to the bot."),
    ("link_queued_events", GaugeMetricFamily, "queued", "Events waiting for the bot."),
    ("link_actions", CounterMetricFamily, "actions", "Actions from the bot."),
    ("link_action_errors", CounterMetricFamily, "errors", "Actions that failed or were refused."),
)


class _Snapshot(Collector):
    def __init__(self, status: HubStatus) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        status = self._status
        yield from _per_row(status["upstreams"], _PER_UPSTREAM)
        yield from _per_row(status["links"], _PER_LINK)
        up = GaugeMetricFamily("onebot_hub_up", "1 while messages can pass.", labels=["name", "type"])
        for row in (*status["upstreams"], *status["links"]):
            up.add_metric([row["name"], row["type"]], row["up"])
        dropped = CounterMetricFamily(
            "onebot_hub_link_dropped_events", "Events dropped.", labels=["name", "reason"]
        )
        latency = GaugeMetricFamily(
            "onebot_hub_link_action_seconds", "Median of recent round trips.", labels=["name"]
        )
        for link in status["links"]:
            for reason, count in link["dropped"].items():
                dropped.add_metric([link["name"], reason], count)
            if link["latency_ms"] is not None:
                latency.add_metric([link["name"]], link["latency_ms"] / 1000)
        yield from (up, dropped, latency)
        yield from _health(status["health"])
        yield CounterMetricFamily("onebot_hub_unrecorded", "Records not written.", status["ledgers"]["lost"])
        yield GaugeMetricFamily(
            "onebot_hub_index_behind_bytes", "Not indexed yet.", status["index"]["behind_bytes"]
        )


def _per_row(rows: Sequence[Mapping[str, Any]], metrics: Sequence[tuple[Any, ...]]) -> Iterator[Metric]:
    for name, family, key, description in metrics:
        metric = family(f"onebot_hub_{name}", description, labels=["name"])
        for row in rows:
            if row[key] is not None:
                metric.add_metric([row["name"]], row[key])
        yield metric


def _health(health: HealthReport) -> Iterator[Metric]:
    yield GaugeMetricFamily(
        "onebot_hub_healthy", "1 unless a finding is an error.", health["level"] != "error"
    )
    findings = GaugeMetricFamily(
        "onebot_hub_findings", "Warnings and errors that hold now.", labels=["name", "level", "code"]
    )
    counts = Counter((one["subject"], one["level"], one["code"]) for one in health["findings"])
    for labels, count in counts.items():
        findings.add_metric(labels, count)
    yield findings


def exposition(status: HubStatus) -> bytes:
    """Return the metrics in Prometheus's text format."""
    return generate_latest(_Snapshot(status))
