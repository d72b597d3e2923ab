"""Shows the agent's chats and what they have used, and changes one chat's choices and quota."""

import asyncio
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict
from datetime import datetime
from typing import Any, cast

from agent.core import operations
from agent.core.abilities import Abilities
from agent.core.chat import Chat
from agent.core.erasing import Eraser
from agent.core.managing.spending import summed
from agent.core.operations import AgentChat, ChatChoice, ChatQuota, QuotaStanding
from agent.core.whitelist import Whitelist
from hub.addons.addon import Handling, handle
from hub.findings import Finding
from hub.inputs import Nothing
from hub.operations import Caller, OperationError
from storage.translatable import join, msg


class ChatOperations:
    def __init__(
        self, chats: Whitelist, eraser: Eraser, abilities: Abilities, check: Callable[[], Iterable[Finding]]
    ) -> None:
        self._chats, self._eraser, self._abilities, self._check = chats, eraser, abilities, check
        self._state = chats.store.state

    def handlers(self) -> list[Handling]:
        return [
            handle(operations.AGENT, self._overview),
            handle(operations.CHAT_SET, self._set),
            handle(operations.CHAT_CLEAR, self._clear),
            handle(operations.QUOTA_RESET, self._reset_quota),
            handle(operations.QUOTA_GRANT, self._grant_quota),
            handle(operations.USAGE, self._usage),
        ]

    async def _overview(self, caller: Caller, nothing: Nothing) -> operations.AgentOverview:
        findings = [*self._check(), *self._abilities.findings()]
        return {
            "items": [_described(chat) for chat in self._chats.all()],
            "tasks": self._abilities.tasks(),
            "problem": join("; ", [finding.text for finding in findings]),
        }

    async def _set(self, caller: Caller, asked: operations.ChatChange) -> AgentChat:
        chat = self._chosen(caller, asked)
        choices: dict[str, Any] = dict.fromkeys(chat.choices) if asked.reset else {}
        if asked.persona is not None:
            _require_among("persona", asked.persona, chat.personas.all())
            choices |= {"persona": asked.persona, "fork": None}
        if asked.permission is not None:
            _require_among("permission", asked.permission, chat.config.presets)
            choices["permission"] = asked.permission
        for field, model in (("model", asked.model), ("vision_model", asked.vision_model)):
            if model:
                _require_usable(field, model, chat)
            if model is not None:
                choices[field] = model or None
        chat.choose(**choices)
        if asked.name or asked.role:
            persona = chat.persona[1]
            name, role = asked.name or persona.name, asked.role or persona.role
            chat.choose(fork={"name": name, "role": role, "style": persona.style})
        await self._state.confirm()
        return _described(chat)

    async def _clear(self, caller: Caller, asked: ChatChoice) -> AgentChat:
        chat = self._chosen(caller, asked)
        await self._eraser.clear_transcript(chat)
        await self._state.confirm()
        return _described(chat)

    async def _reset_quota(self, caller: Caller, asked: ChatChoice) -> QuotaStanding:
        chat = self._chosen(caller, asked)
        chat.quotas.reset_today(chat.key, chat.now().date())
        await self._state.confirm()
        return {**_quota_of(chat), "spent": chat.is_spent}

    async def _grant_quota(self, caller: Caller, asked: operations.QuotaGrant) -> QuotaStanding:
        chat = self._chosen(caller, asked)
        if not chat.row.quota.is_set:
            problem = msg("{chat} has no quota, so there is nothing to add to", chat=chat.id)
            raise OperationError(problem, "conflict")
        chat.quotas.grant(chat.key, chat.now().date(), asked.amount)
        await self._state.confirm()
        return {**_quota_of(chat), "spent": chat.is_spent}

    async def _usage(self, caller: Caller, query: operations.UsageQuery) -> operations.UsageReport:
        today = datetime.now(self._chats.tables.agent.zone).date()
        return await asyncio.to_thread(summed, self._chats.store.quotas.charges(), today, query)

    def _chosen(self, caller: Caller, asked: ChatChoice) -> Chat:
        """Return the chat to change. A call from a chat may change only that chat. Raises OperationError."""
        if not caller.is_operator and (asked.chat, asked.account) != (caller.chat, caller.account):
            problem = msg("{chat} may change only itself", chat=caller.chat)
            raise OperationError(problem, "forbidden", field="chat")
        return self._chats.find(asked.chat, asked.account)


def _quota_of(chat: Chat) -> ChatQuota:
    day, month = map(asdict, chat.quotas.used(chat.key, chat.now().date()))
    limits = chat.row.quota.model_dump()
    return cast(ChatQuota, {"chat": chat.id, "today": day, "month": month, "quota": limits})


def _require_among(field: str, name: str, known: Iterable[str]) -> None:
    if name not in known:
        problem = msg(
            "{field}: there is no {name}. There are: {names}",
            field=field,
            name=repr(name[:40]),
            names=", ".join(known),
        )
        raise OperationError(problem, "not_found", field=field)


def _require_usable(field: str, model: str, chat: Chat) -> None:
    provider, _, name = model.partition("/")
    if not name or provider not in chat.providers:
        problem = msg("{field}: write it as provider/model, with a provider of the config", field=field)
        raise OperationError(problem, "not_found", field=field)
    if not chat.can_pay(model):
        raise OperationError(
            msg("This chat has a cost quota, and {model} has no price.", model=model), "conflict", field=field
        )


def _described(chat: Chat) -> AgentChat:
    is_running, is_awake = chat.waking.running, chat.waking.is_awake(time.monotonic())
    return {
        "account": chat.self_id,
        **_quota_of(chat),
        "mode": chat.mode,
        "state": "quota" if chat.is_spent else "running" if is_running else "awake" if is_awake else "asleep",
        "waiting": len(chat.waking.pending) + len(chat.errands),
        "model": chat.model,
        "persona": chat.persona[1].name,
        "permission": chat.permission,
    }
