"""Counts messages and posts by day, account, chat, bot, command and person."""
