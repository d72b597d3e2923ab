"""Finds the chat that an operator means."""

from agent.core.agent import Agent
from agent.core.chat import Chat
from agent.core.operations import ChatChoice
from hub.operations import OperationError


def chosen_chat(agent: Agent, asked: ChatChoice) -> Chat:
    accounts = (
        [asked.account] if asked.account else [one.self_id for one in agent.shared.relay.accounts.values()]
    )
    found = {chat.self_id: chat for account in accounts if (chat := agent.chats.get(account, asked.chat))}
    if not found and agent.chats.awaits_upstream(asked.chat):
        raise OperationError(f"{asked.chat} is whitelisted, but its upstream is not up yet", "unavailable")
    if not found:
        raise OperationError(f"{asked.chat} is not whitelisted", "not_found")
    if len(found) > 1:
        raise OperationError(f"account: {asked.chat} is whitelisted for {' and '.join(found)}. Say which")
    return found.popitem()[1]
