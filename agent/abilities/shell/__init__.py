"""Lets the agent run a shell command, after approval."""
