"""Lets the agent draw pictures."""
