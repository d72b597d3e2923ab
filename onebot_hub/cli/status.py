"""The commands that say how a hub is."""

import asyncio
from pathlib import Path

import typer
from rich.cells import cell_len

from hub.config import LinkConfig, UpstreamConfig
from hub.findings import Finding
from hub.i18n import tr, translate
from hub.operations import OperationError
from observe.health_labels import HUB_IS_OLDER, LEVEL_LABELS, summary, trouble_label, with_cure
from observe.operations import catalog, results
from observe.operations.results import DoctorReport, FindingItem, finding_item
from onebot_hub.cli.calls import CliCall
from onebot_hub.cli.operations import command_for
from onebot_hub.cli.tables import STYLES, Row, clock, console, line, print_json, show_rows, table
from onebot_hub.loading import data_folder, load
from onebot_hub.terms import marked, worker_label
from storage.translatable import msg, text_of


def show_status(result: results.HubStatus) -> None:
    if not (health := result.get("health")):
        raise OperationError(msg("{problem}, or add --json", problem=HUB_IS_OLDER))
    head = tr(
        "onebot-hub {version}, preset {preset}, up since {since}",
        version=result["version"],
        preset=result["preset"],
        since=clock(result["started"]),
    )
    line(head)
    line(summary(health), STYLES[health["level"]])
    if worker := worker_label(result):
        line(worker)
    console.print()
    table(msg("upstream|type|state|account|events|last message"), map(_upstream, result["upstreams"]))
    console.print()
    table(msg("link|type|state|sent|queued|dropped|actions|errors|ms"), map(_link, result["links"]))
    if findings := [*health["findings"], *health["notes"]]:
        console.print()
        _show_findings(findings)
    for upstream in result["upstreams"]:
        for name, count in upstream.get("unknown_events", {}).items():
            text = tr(
                "{count} unknown events named {name}; see `onebot-hub history raw kind:official.unknown`",
                count=count,
                name=name,
            )
            line(f"{upstream['name']}: {text}", "yellow")


def _upstream(one: results.UpstreamStatus) -> Row:
    return *_peer(one), one["account"], one["events"], clock(one["last_message"])


def _link(one: results.LinkStatus) -> Row:
    dropped = sum(one["dropped"].values())
    return *_peer(one), one["sent"], one["queued"], dropped, one["actions"], one["errors"], one["latency_ms"]


def _peer(peer: results.PeerStatus) -> tuple[str, str, str]:
    return peer["name"], peer["type"], trouble_label(peer) or marked(peer["state"])


def _show_findings(findings: list[FindingItem]) -> None:
    """Print one line for each. A table would fold a cure that is meant to be copied."""
    rows = [
        (LEVEL_LABELS[one["level"]], one["subject"], with_cure(one["text"], one["cure"])) for one in findings
    ]
    subject_width = max((cell_len(translate(one["subject"])) for one in findings), default=0)
    show_rows(rows, (cell_len(translate(LEVEL_LABELS["warning"])), subject_width))


async def _doctor(call: CliCall[DoctorReport]) -> None:
    from observe.admin.client import HubDownError

    report: DoctorReport | None = None
    try:
        report = await call.result()
        findings = report["items"]
    except HubDownError:
        if call.hub.url:
            raise
        findings = await examine_stopped(call.hub.config)
    except OperationError as error:
        cure = msg("Give the url and token in [admin] of the config that the hub runs on")
        findings = [finding_item(Finding("error", "admin", text_of(error), cure, code="admin_refused"))]
    if call.json:
        print_json(report or {"items": findings})
    else:
        _show_findings(findings)
    if any(finding["level"] == "error" for finding in findings):
        raise typer.Exit(1)


async def examine_stopped(path: Path) -> list[FindingItem]:
    """Return what can be found without a running hub: in its config, on its ports and in its files."""
    from observe.doctor import check_config, check_stopped
    from onebot_hub import checks

    config = load(path)
    links = [link for link in config.downstream if link.enabled]
    endpoints: list[UpstreamConfig | LinkConfig] = [*config.upstream, *links]
    targets = [(one.name, one.address) for one in endpoints if one.type in ("ws-dial", "http-post")]
    listeners = [(key, address) for key, _, address in config.listeners()]
    findings = await check_stopped(listeners, targets, {one.name: one.ca_file for one in endpoints})
    findings += check_config(config.upstream, config.downstream, config.broadcast)
    folder = data_folder(config, path)
    findings += checks.check_filters(config)
    findings += await asyncio.to_thread(checks.check_folder, config, folder)
    return [finding_item(finding) for finding in findings]


status = command_for(catalog.STATUS, show_status)
doctor = command_for(catalog.DOCTOR, run=_doctor)
