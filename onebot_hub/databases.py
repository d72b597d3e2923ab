"""Lists the SQLite files of a data folder that cannot be rebuilt from the ledgers."""

import msgspec

from agent.abilities.memory.items import Item
from onebot_hub.builtin import SPECS
from storage import state
from storage.folder import DataFolder
from storage.integrity import DatabaseFile, Row


def databases(folder: DataFolder) -> list[DatabaseFile]:
    files = [
        DatabaseFile(
            folder.state_file,
            "/bot switches, learned commands, id maps, and the agent's transcripts, quotas and tasks",
            {"kept": state.value_of},
            lambda schema: 2 if "checksum" in schema else 1,
        ),
        DatabaseFile(folder.runs_file, "the agent's runs", {"entries": _read_run}),
        DatabaseFile(folder.memory_file, "the agent's memory", {"items": _read_item}),
        DatabaseFile(folder.knowledge_file, "the knowledge base"),
        DatabaseFile(folder.stickers / "index.sqlite", "the list of stickers"),
    ]
    files += [
        DatabaseFile(folder.path / file.name, file.holds, file.readers)
        for spec in SPECS
        for file in spec.files
        if not file.is_index
    ]
    return list({file.path: file for file in files}.values())


def _read_run(row: Row) -> object:
    return [msgspec.json.decode(document) for document in row[-2:]]


def _read_item(row: Row) -> object:
    return msgspec.json.decode(row[-1], type=Item)
