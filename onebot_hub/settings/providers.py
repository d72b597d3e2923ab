"""Lists a provider's models, and tries one. Importing this takes about a second."""

import asyncio
import time
from dataclasses import asdict
from typing import cast

from agent.providers.arguments import decoded
from agent.providers.config import ProviderConfig
from agent.providers.connection import Connection, warm_up
from agent.providers.failures import CHECK_URL, AttemptError, refusal
from agent.providers.models import Models, describe_failure
from agent.providers.types import ModelError
from hub.onebot.codec import as_object
from hub.operations import OperationError
from onebot_hub.settings.spec import ModelNames, ModelTest, ModelTestUsage
from storage.translatable import msg, text_of

LIST_DEADLINE_S = 20
TEST_DEADLINE_S = 60
MAX_MODELS = 2000

_NO_LIST = msg("{cure}. Some providers have no list: take the model's name from their site", cure=CHECK_URL)
_QUESTION = [{"role": "user", "content": "This is a connection test. Call the tool `ping` once."}]
_PING = {
    "type": "function",
    "function": {
        "name": "ping",
        "description": "Confirms that tool calls work.",
        "parameters": {"type": "object", "properties": {"note": {"type": "string"}}},
    },
}


async def _model_names(connection: Connection) -> list[str]:
    response = await connection.get("/models")
    document = decoded(response.text)
    if response.status_code >= 300:
        failure = refusal(response.status_code, response.headers, document, response.text)
        failure.cure = _NO_LIST if failure.kind == "bad_request" else failure.cure
        raise failure
    rows = as_object(document).get("data", document)
    if not isinstance(rows, list):
        raise AttemptError("bad_request", msg("an answer that is no list of models"), _NO_LIST)
    return sorted({name for row in rows if isinstance(name := as_object(row).get("id"), str)})


async def list_models(name: str, config: ProviderConfig) -> ModelNames:
    try:
        await asyncio.to_thread(warm_up)
        connection = await asyncio.to_thread(Connection, config)
        try:
            async with asyncio.timeout(LIST_DEADLINE_S):
                return {"items": (await _model_names(connection))[:MAX_MODELS]}
        except TimeoutError:
            raise AttemptError(
                "timeout", msg("no answer in {seconds} s", seconds=LIST_DEADLINE_S), CHECK_URL
            ) from None
        finally:
            await connection.close()
    except AttemptError as failure:
        raise OperationError(describe_failure(name, failure, config), "bad_gateway") from None


async def try_model(name: str, config: ProviderConfig, model: str) -> ModelTest:
    """Make one small call that offers a tool, since the agent can speak only through one."""
    once = config.model_copy(update={"retries": 0})
    models, started = Models(lambda: {name: once}), time.monotonic()
    try:
        answer = await models.complete(
            [f"{name}/{model}"], _QUESTION, [_PING], deadline_s=TEST_DEADLINE_S, cache_key=""
        )
        latency_ms = round((time.monotonic() - started) * 1000)
    except ModelError as error:
        raise OperationError(text_of(error), "bad_gateway") from None
    finally:
        await models.close()
    return {
        "model": answer.model,
        "latency_ms": latency_ms,
        "calls_tools": any(call.name == "ping" for call in answer.tool_calls),
        "usage": cast(ModelTestUsage, asdict(answer.usage)),
    }
