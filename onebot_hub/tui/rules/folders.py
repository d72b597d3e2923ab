"""The folders whose paths are mapped, or whose files are carried."""

from collections.abc import Iterator

from rich.text import Text

from hub.i18n import tr
from hub.rules.paths.spec import PATHS, PATHS_TRY, FolderItem
from onebot_hub.terms import term
from onebot_hub.tui import keys, look
from onebot_hub.tui.columns import Column, dotted
from onebot_hub.tui.form import Field, Values
from onebot_hub.tui.listing import Listing
from onebot_hub.tui.rules.trial import open_trial
from onebot_hub.tui.safe import plain
from storage.translatable import msg


class FoldersView(Listing[FolderItem]):
    BINDINGS = keys.FOLDERS
    EMPTY, PANE = msg("No link has map_paths or carry_files."), msg("Folder")
    COLUMNS = (
        Column(msg("link"), 10, share=1),
        Column(msg("folder"), 16, share=3),
        Column("", 8),
        Column(msg("files sent"), 10, right=True),
    )

    async def fetch(self) -> list[FolderItem]:
        return (await self.session.client.run(PATHS))["items"]

    def identity(self, item: FolderItem) -> tuple[str, str]:
        return item["link"], item["folder"]

    def cells(self, item: FolderItem) -> list[Text]:
        how = plain(term(item["how"]), look.BAD if item["problem"] else look.GOOD)
        return [plain(item["link"]), plain(item["folder"], look.BRIGHT), how, plain(str(item["files"]))]

    def facts(self, item: FolderItem, width: int) -> Iterator[Text]:
        yield plain(f"{item['folder']} → {item['to']}", look.BRIGHT)
        if item["problem"]:
            yield plain(item["problem"], look.BAD)

    def action_try(self) -> None:
        async def try_out(values: Values) -> list[Text]:
            fate = await self.session.client.run(
                PATHS_TRY, **{key: one.strip() for key, one in values.items()}
            )
            return [
                dotted(plain(term(fate["how"]), look.ACCENT), plain(fate["to"])),
                plain(fate["problem"], look.BAD),
            ]

        link = self.current["link"] if self.current else ""
        fields = {"path": Field(tr("path"), hint="file:///app/data/a.png"), "link": Field(tr("link"), link)}
        open_trial(self.app, tr("Try a path"), fields, try_out)
