"""Turns the agent's text into voice messages."""
