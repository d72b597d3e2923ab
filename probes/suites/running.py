"""Runs a suite's cases, and writes the verdicts as JUnit XML."""

import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from xml.etree import ElementTree

from hub.madeup import is_made_up
from hub.onebot.codec import Json
from hub.operations import OperationError
from hub.terminal import printable
from probes.catalog import PROBE, ProbeResponse, ProbeResult, Stage
from probes.replaying import RunOperation
from probes.suites.model import Case, Suite
from storage.translatable import join, msg, text_of

_NO_HUB = ("wrong_token", "forbidden", "bad_gateway", "unavailable")


@dataclass(frozen=True)
class CaseResult:
    """How one case ended. It passed if there are no `differences`."""

    label: str
    seconds: float
    differences: list[str]
    is_error: bool = False
    """The case could not be run at all."""
    isolation: str = ""
    """The weakest that any of its bots got."""
    posted: list[str] = field(default_factory=list)
    """What reached QQ during the case, a line for each write."""


async def run_suite(suite: Suite, run: RunOperation, overrides: Json) -> AsyncIterator[CaseResult]:
    """Run each case as a probe, and yield how it ended."""
    for case in suite.case:
        started = time.monotonic()
        own = case.model_dump(include=set(Stage.model_fields), exclude_unset=True)
        stage = suite.defaults.model_dump(exclude_unset=True) | own
        first, *later = (exchange.step.model_dump() for exchange in case.exchanges)
        try:
            result = await run(PROBE, **stage | overrides | first, then=later)
        except OperationError as error:
            if error.code in _NO_HUB:  # every other case would say the same
                raise
            yield CaseResult(case.label, time.monotonic() - started, [text_of(error)], is_error=True)
            continue
        # Silence from a bot that never got the message proves nothing.
        skipped = join(
            "; ", (join(": ", [bot["bot"], bot["skipped"]]) for bot in result["bots"] if bot["skipped"])
        )
        yield CaseResult(
            case.label,
            time.monotonic() - started,
            [skipped] if skipped else _differences(case, result),
            is_error=bool(skipped),
            isolation=result["isolation"],
            posted=[describe_post(row) for row in result["posted"]],
        )


def describe_post(row: ProbeResponse) -> str:
    """Return one line that says what an entry of a result's `posted` was, and how it ended."""
    outcome = join("; ", filter(None, (row["status"], row["reason"], row["doubt"])))
    return msg(
        "{bot} posted {action} to {chat}: {text!r} ({outcome})",
        bot=row["bot"],
        action=row["action"],
        chat=row["chat"] or "QQ",
        text=row["text"],
        outcome=outcome,
    )


def _differences(case: Case, result: ProbeResult) -> list[str]:
    lines: list[str] = []
    for number, exchange in enumerate(case.exchanges):
        own = [response for response in result["responses"] if response["step"] == number]
        escaped = [row for row in result["posted"] if row["step"] == number and row["doubt"]]
        if missing := list(exchange.differences(own, escaped)):
            if case.then:
                said = exchange.say or exchange.notice or msg("the picture")
                lines.append(msg("after {said!r}:", said=said))
            lines += [join("", ["- ", difference]) for difference in missing]
            lines += [_got(response) for response in (*own, *escaped)] or [msg("+ got silence")]
    return lines


def _got(response: ProbeResponse) -> str:
    refusal = f" ({response['reason']})" if response["reason"] else ""
    got = msg("+ got {action} from {bot}", action=response["action"], bot=response["bot"])
    if (chat := response["chat"]) and not is_made_up(chat):
        if "doubt" in response:
            got = msg("{got} posted to {chat}", got=got, chat=chat)
        else:
            got = msg("{got} to {chat}", got=got, chat=chat)
    return join(": ", [got, f"{response['text']!r}{refusal}"])


def junit(name: str, verdicts: list[CaseResult]) -> bytes:
    """Return the results as a JUnit XML file."""
    errors = sum(verdict.is_error for verdict in verdicts)
    failures = sum(bool(verdict.differences) for verdict in verdicts) - errors
    counts = {"tests": str(len(verdicts)), "failures": str(failures), "errors": str(errors)}
    root = ElementTree.Element("testsuites", counts)
    seconds = f"{sum(verdict.seconds for verdict in verdicts):.3f}"
    suite = ElementTree.SubElement(root, "testsuite", counts, name=_xml(name), time=seconds)
    for verdict in verdicts:
        names = {"classname": _xml(name), "name": _xml(verdict.label), "time": f"{verdict.seconds:.3f}"}
        case = ElementTree.SubElement(suite, "testcase", names)
        if verdict.differences:
            lines = [_xml(line) for line in verdict.differences]
            message = next((line[2:] for line in lines if line.startswith("- ")), lines[0])
            fault = ElementTree.SubElement(case, "error" if verdict.is_error else "failure", message=message)
            fault.text = "\n".join(lines)
        if verdict.posted:
            ElementTree.SubElement(case, "system-out").text = "\n".join(map(_xml, verdict.posted))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


def _xml(text: str) -> str:
    """Return the text without control characters, which XML cannot hold even escaped."""
    return printable(text).replace("\ufffe", "").replace("\uffff", "")
