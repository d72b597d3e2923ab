"""How often recall finds the message that answers a question, and the knowledge search the passage."""

import asyncio
import contextlib
import os
from collections.abc import Iterator

from agent.providers.config import ProviderConfig
from agent.retrieval.endpoint import BATCH, EmbeddingEndpoint, EmbeddingError
from agent.retrieval.types import Vector
from benchmarks import knowledge_set
from benchmarks.recall_sets import VARIANTS, Conversation, Embed, chinese, found_shares, locomo
from benchmarks.run import PATIENCE_S, BenchmarkError, BenchmarkRun
from benchmarks.table import Row

KEY_VARIABLE = "EMBEDDINGS_API_KEY"


def measure(run: BenchmarkRun) -> Iterator[Row]:
    sets = {"Chinese, held out": [chinese()]}
    if run.locomo:
        sets["LoCoMo"] = [locomo(file) for file in sorted(run.locomo.rglob("*.json"))]
        if not sets["LoCoMo"]:
            raise BenchmarkError(f"there is no .json file in {run.locomo}. Unpack locomo10.zip there")
    with _embedding(*run.embeddings) if run.embeddings else contextlib.nullcontext() as embed:
        for name, conversations in sets.items():
            yield from _recall_rows(name, conversations, embed)
        yield _knowledge_row(run, "by words", None)
        if embed:
            yield _knowledge_row(run, "with embeddings", embed)


def _recall_rows(name: str, conversations: list[Conversation], embed: Embed | None) -> Iterator[Row]:
    variants = {variant: (*settings, None) for variant, settings in VARIANTS.items()}
    if embed:
        variants["and embeddings"] = (*VARIANTS["and neighbours"], embed)
    count = sum(len(one.questions) for one in conversations)
    for variant, settings in variants.items():
        shares = found_shares(conversations, *settings)
        yield Row(
            f"recall@{'/'.join(map(str, shares))}, {name}, {count:,} questions, {variant}",
            " / ".join(f"{share:.2f}" for share in shares.values()),
        )


def _knowledge_row(run: BenchmarkRun, variant: str, embed: Embed | None) -> Row:
    score = knowledge_set.score(run.new_folder(), embed)
    return Row(
        f"knowledge search {variant}",
        f"cites the right section for {score.cited} of {score.answerable} ({score.first} first); "
        f"nothing for {score.declined} of {score.unanswerable} without an answer",
    )


@contextlib.contextmanager
def _embedding(url: str, model: str) -> Iterator[Embed]:
    config = ProviderConfig(base_url=url, api_key=os.environ.get(KEY_VARIABLE, "none"))
    endpoint = EmbeddingEndpoint(f"measured/{model}", config)

    def embed(texts: list[str]) -> list[Vector]:
        batches = (texts[start : start + BATCH] for start in range(0, len(texts), BATCH))
        return [vector for batch in batches for vector in runner.run(endpoint.embed(batch, PATIENCE_S))[0]]

    with asyncio.Runner() as runner:
        try:
            yield embed
        except EmbeddingError as error:
            raise BenchmarkError(str(error)) from None
        finally:
            runner.run(endpoint.close())
