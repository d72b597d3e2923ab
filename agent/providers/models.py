"""Gets one completion within one deadline: retries, then the fallback."""

import asyncio
import dataclasses
import random
import time
from collections.abc import Callable

from agent.providers.config import ProviderConfig
from agent.providers.failures import AttemptError
from agent.providers.provider import ModelRequest, Provider
from agent.providers.reading import InlineCallError
from agent.providers.replay import need_named_in
from agent.providers.types import Completion, Kind, ModelError
from hub.onebot.codec import Json
from storage.background import Background
from storage.log import get_logger
from storage.secrets import SECRETS, mask_exactly
from storage.translatable import join, msg, text_of

log = get_logger(__name__)

FIRST_WAIT_S = 0.5
LONGEST_WAIT_S = 8
SHARE_BEFORE_FALLBACK = 2 / 3
LONGEST_QUOTE = 300

_CALL_PROPERLY = {
    "role": "user",
    "content": "You wrote a tool call as text, so nothing was run. If you meant it, make a real tool call.",
}


class Models:
    """Asks the config's providers. It follows a new config, and closes the clients of the old one."""

    def __init__(self, providers: Callable[[], dict[str, ProviderConfig]]) -> None:
        self._configs = providers
        self._providers: list[Provider] = []
        self._loading: asyncio.Task[None] | None = None
        self._closing = Background()
        self._passed_over: dict[str, Kind] = {}

    async def complete(
        self,
        models: list[str],
        messages: list[Json],
        tools: list[Json],
        *,
        deadline_s: float,
        cache_key: str,
    ) -> Completion:
        """Ask `models` (as `provider/model`) in order, and return the first answer. Raises ModelError."""
        # Before the clock starts: on a slow machine the import would use up the first model's time.
        self._loading = self._loading or asyncio.create_task(asyncio.to_thread(_load_sdk))
        await asyncio.shield(self._loading)
        request, deadline = ModelRequest(messages, tools, cache_key), time.monotonic() + deadline_s
        errors: dict[str, ModelError] = {}
        for number, name in enumerate(models, 1):
            share = 1 if number == len(models) else SHARE_BEFORE_FALLBACK
            try:
                completion = await self._ask(name, request, (deadline - time.monotonic()) * share)
            except ModelError as error:
                errors[name] = error
                # If a fallback answered, the text would stay, and the first model would always refuse.
                if error.kind == "content_filter":
                    break
            else:
                self._log_fallback(name, errors)
                return dataclasses.replace(completion, passed_over=" ".join(map(str, errors.values())))
        kinds = [error.kind for error in errors.values()] or ["bad_request"]
        # The caller can cure these two itself, by shortening the transcript.
        curable = [kind for kind in reversed(kinds) if kind in ("content_filter", "context_length")]
        message = join(" ", [*errors.values()]) or msg("No model is chosen. Set `agent.model`.")
        raise ModelError((curable or kinds)[0], message, request.usage)

    async def close(self) -> None:
        providers, self._providers = self._providers, []
        loading = [self._loading] if self._loading else []
        await asyncio.gather(*loading, self._closing.finish(), *(provider.close() for provider in providers))

    async def _ask(self, name: str, request: ModelRequest, seconds: float) -> Completion:
        provider_name, _, model = name.partition("/")
        provider = self._provider(provider_name)
        provider.users += 1
        try:
            async with asyncio.timeout(seconds):
                return await _with_retries(provider, model, request, time.monotonic() + seconds)
        except TimeoutError:
            waited = format(max(seconds, 0), ".3g")
            failure = AttemptError("timeout", msg("no answer in {seconds} s", seconds=waited))
        except AttemptError as error:
            failure = error
        finally:
            provider.users -= 1
            self._close_outdated()
        raise ModelError(failure.kind, describe_failure(name, failure, provider.config))

    def _provider(self, name: str) -> Provider:
        config = self._configs().get(name)
        if config is None:
            raise ModelError("bad_request", msg("There is no [providers.{name}] table. Add one.", name=name))
        for provider in self._providers:
            if (provider.name, provider.config) == (name, config):
                return provider
        self._providers.append(Provider(name, config))
        return self._providers[-1]

    def _close_outdated(self) -> None:
        configs = self._configs()
        for provider in list(self._providers):
            if not provider.users and configs.get(provider.name) != provider.config:
                self._providers.remove(provider)
                self._closing.spawn(f"closing the provider {provider.name}", provider.close())

    def _log_fallback(self, answered: str, errors: dict[str, ModelError]) -> None:
        """Log each outage once, since a working fallback would otherwise hide an expired key."""
        self._passed_over.pop(answered, None)
        for name, error in errors.items():
            if self._passed_over.get(name) != error.kind:
                self._passed_over[name] = error.kind
                log.warning("the fallback model answered", fallback=answered, reason=str(error))


def _load_sdk() -> None:
    from agent.providers.connection import warm_up

    warm_up()


async def _with_retries(provider: Provider, model: str, request: ModelRequest, deadline: float) -> Completion:
    retried, more = 0, list[Json]()
    while True:
        needs = provider.needs(model)
        met = set(needs)  # another chat may learn the same thing meanwhile
        try:
            return await provider.ask(model, request, more)
        except InlineCallError:
            if more:
                raise
            more = [_CALL_PROPERLY]
        except AttemptError as failure:
            if (need := need_named_in(failure.said)) and need not in met:
                needs.add(need)
                continue
            backoff = min(FIRST_WAIT_S * 2**retried, LONGEST_WAIT_S) * random.uniform(0.75, 1)
            wait = backoff if failure.wait_s is None else failure.wait_s
            is_too_late = time.monotonic() + wait >= deadline
            if not failure.may_pass or retried == provider.config.retries or is_too_late:
                raise
            retried += 1
            await asyncio.sleep(wait)


def describe_failure(name: str, failure: AttemptError, config: ProviderConfig) -> str:
    """Return the failure as a sentence, with the start of the provider's own words and the cure."""
    # Masked here, since a cut could leave half of a key. A key that is short, or not saved yet, counts too.
    said = mask_exactly(SECRETS.mask(failure.said), config.secrets())
    said = "".join(one for one in " ".join(said.split())[:LONGEST_QUOTE] if one.isprintable())
    quoted = f' "{said}"' if said else ""
    return msg(
        "{name}: {failure}{quoted}. {cure}.",
        name=name,
        failure=text_of(failure),
        quoted=quoted,
        cure=failure.cure,
    )
