"""Answers the agent's operations."""
