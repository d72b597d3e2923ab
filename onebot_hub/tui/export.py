"""Writes records to a new JSONL file."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from textual import on, work
from textual.app import ComposeResult
from textual.widgets import Button, Checkbox, Input, Static

from hub.i18n import tr
from hub.onebot.codec import Json
from hub.operations import OperationError
from observe.admin.client import Client
from observe.operations.catalog import EXPORT
from onebot_hub.tui import look
from onebot_hub.tui.dialogs import Dialog
from onebot_hub.tui.safe import plain
from storage.encoding import encode_lines

LIMIT = 10_000


class ExportDialog(Dialog[None]):
    def __init__(self, client: Client, about: str, selection: Json, ledger: str = "all") -> None:
        super().__init__(tr("Export"))
        self._client, self._about, self._selection, self._ledger = client, about, selection, ledger
        self._path = Input(f"onebot-hub-{look.clock(time.time(), '%Y%m%d-%H%M%S')}.jsonl", compact=True)
        self._mask = Checkbox(tr("Mask ids and names (what people wrote stays)"), compact=True)
        is_all = ledger == "all"
        self._all = Checkbox(tr("From all three ledgers"), is_all, disabled=is_all, compact=True)
        self._note = Static()
        self._is_busy = False

    def fields(self) -> ComposeResult:
        yield from (Static(plain(self._about, look.MUTED)), self._path, self._mask, self._all, self._note)
        yield Button(tr("Export"), compact=True)

    @on(Input.Submitted)
    @on(Button.Pressed)
    def _submit(self) -> None:
        if not self._is_busy:
            self._is_busy = True
            self._note.update(plain(tr("Exporting…"), look.MUTED))
            self._export()

    @work
    async def _export(self) -> None:
        ledger = "all" if self._all.value else self._ledger
        try:
            result = await self._client.run_in_english(
                EXPORT, **self._selection, ledger=ledger, mask=self._mask.value, limit=LIMIT
            )
            path = await asyncio.to_thread(write_new, self._path.value, result["items"])
        except OperationError as error:
            self._note.update(plain(error, look.BAD))
        else:
            count = len(result["items"])
            if result["next_before"]:
                text = tr(
                    "Wrote the newest {count:,} records to {path}. Filter to reach older ones",
                    count=count,
                    path=path,
                )
            else:
                text = tr("Wrote {count:,} records to {path}", count=count, path=path)
            self.notify(text)
            self.dismiss()
        self._is_busy = False


def write_new(name: str, items: Sequence[Mapping[str, object]]) -> Path:
    """Write the items to a new JSONL file, and return its path. Raises OperationError."""
    try:
        path = Path(name.strip()).expanduser().absolute()
        with path.open("xb") as file:
            file.write(encode_lines(items))
    except FileExistsError:
        raise OperationError(tr("That file exists. Choose another name")) from None
    except (OSError, ValueError, RuntimeError) as error:  # the last for an unknown ~user
        reason = getattr(error, "strerror", None) or error
        raise OperationError(tr("Cannot write it: {reason}", reason=reason)) from None
    return path
