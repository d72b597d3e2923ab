"""A handbook with questions, and how often the knowledge search cites the right part of it, or nothing."""

from dataclasses import dataclass
from pathlib import Path
from threading import Event

from agent.abilities.knowledge import library
from agent.abilities.knowledge.origins import DocumentBytes
from agent.retrieval import store
from benchmarks.recall_sets import Embed
from storage.database import opened

HANDBOOK = Path(__file__).with_name("knowledge_zh.md")


@dataclass
class KnowledgeScore:
    answerable: int = 0
    cited: int = 0
    """The right section is among the passages."""
    first: int = 0
    unanswerable: int = 0
    declined: int = 0


def score(folder: Path, embed: Embed | None = None) -> KnowledgeScore:
    questions, lines, heading = [], [], ""
    for line in HANDBOOK.read_text(encoding="utf-8").splitlines():
        if line.startswith(("|| ", "?? ")):
            questions.append((line[3:], heading if line.startswith("||") else ""))
        elif not line.startswith("<!--"):
            lines.append(line)
            heading = line.removeprefix("## ") if line.startswith("## ") else heading
    document = DocumentBytes("handbook.md", "handbook.md", "\n".join(lines).encode(), ".md")
    with opened(folder / "knowledge.sqlite", library.MIGRATIONS) as db:
        with db:
            library.add(db, "default", document, "", Event())
        if embed:
            lacking = store.unembedded(db, "any", None, len(lines))
            with db:
                store.put_vectors(db, lacking, embed([one.text for one in lacking]))
        total = KnowledgeScore()
        for question, section in questions:
            with db:
                found = library.search(db, question, None, embed([question])[0] if embed else None)
            cited = [item["place"].rpartition(" > ")[2] for item in found]
            if section:
                total.answerable += 1
                total.cited += section in cited
                total.first += cited[:1] == [section]
            else:
                total.unanswerable += 1
                if not cited:
                    total.declined += 1
    return total
