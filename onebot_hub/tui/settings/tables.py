"""What the config file's tables, and the names of their entries, mean. The schema does not say."""

from storage.translatable import msg, msg_in

_MODEL = (
    msg("model"),
    msg("The model's name as the provider knows it, such as deepseek-flash, with no “provider/” before it."),
)
ANY_NAMING = msg("name"), msg("What this entry is called in the config file.")
NAMINGS = {
    "prices": _MODEL,
    "model_extra_body": _MODEL,
    "providers": (
        msg("name"),
        msg("A name of your choice. Its models are then written “name/model”, as in agent.model."),
    ),
    "extra_body": (msg("field"), msg("The request's field, as the service's API spells it.")),
    "headers": (msg("header"), msg("The HTTP header's name, such as X-Title.")),
    "permissions": (msg("name"), msg("A name for the preset, to give as a permission.")),
    "voices": (msg("name"), msg("A name for the voice, to give as tts.voice or as a persona's voice.")),
    "about": (msg_in("settings", "group"), msg("The group's number.")),
    "spaces": (msg("space"), msg("The space's name, as given when documents were added.")),
    "pins": (msg("openid"), msg("The openid that the official platform gives the user or group.")),
    "aliases": (msg("alias"), msg("What people type at the start of a message, such as yz.")),
    "map_paths": (msg("folder"), msg("A folder as the bot names it, such as /app/data.")),
    "bots": (msg("bot"), msg("The bot's name.")),
    "lists": (msg("name"), msg("A name for the list, to give in a filter as list:NAME.")),
    "groups": (msg_in("settings", "group"), msg("The group's number.")),
    "replace": (msg("word"), msg("The word to replace.")),
    "replace_regex": (msg("pattern"), msg("A regular expression for what to replace.")),
}
"""The label and the meaning of an entry's name, by its table."""


TABLES = {
    "downstream": msg("The links to your bots."),
    "upstream": msg("The side that is logged in to QQ, one for each account."),
    "providers": msg("The services that run models."),
    "agent": msg("The agent: where it speaks, and with which model."),
    "commands": msg("Commands in QQ, such as /status."),
    "limits": msg("The relay's timeouts and queues."),
    "send_budget": msg("How often the account may post."),
    "vision": msg("How the agent sees pictures."),
    "anime": msg("Naming the characters in pictures."),
    "bundles": msg("Opening forwarded bundles."),
    "hearing": msg("Voice messages as text."),
    "stickers": msg("Stickers."),
    "imagegen": msg("Drawing."),
    "tts": msg("Speech."),
    "memory": msg("The agent's memory."),
    "cross": msg("Messages between chats."),
    "recall": msg("Searching past messages."),
    "knowledge": msg("The knowledge base."),
    "mcp": msg("MCP servers for the agent."),
    "skills": msg("The agent's skills."),
    "read_url": msg("The agent's reading of web pages."),
    "shell": msg("The agent's running of commands."),
    "approval": msg("Which calls need approval."),
    "code": msg("The bots' source code."),
    "admin": msg("The admin API."),
    "retention": msg("How long records are kept."),
    "backfill": msg("Recovering missed messages."),
    "media": msg("Downloading incoming media."),
    "probe": msg("Probes."),
    "rules": msg("Aliases, prefixes and owners of commands."),
    "access": msg("Who reaches the bots."),
    "lists": msg("Shared lists of groups and users."),
    "expiry": msg("Groups that expire."),
    "outgoing": msg("What bots may post."),
    "governing": msg("Governing from QQ."),
    "counts": msg("Counts, and the daily number of posts."),
    "alerts": msg("Alerts by mail, webhook and other services."),
}
"""The descriptions of the file's main tables, for those that the hub does not describe."""


def naming_of(table: tuple[str | int, ...]) -> tuple[str, str]:
    """Return the label and the meaning of an entry's name in `table`."""
    # A table in `model_extra_body` is named after a model, and holds what `extra_body` does.
    name = "extra_body" if table[2:-1] == ("model_extra_body",) else str(table[-1])
    return NAMINGS.get(name, ANY_NAMING)
