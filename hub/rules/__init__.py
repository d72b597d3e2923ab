"""Rules: the addons that decide, inside the relay, what becomes of an event or an action."""
