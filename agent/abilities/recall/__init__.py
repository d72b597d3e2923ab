"""Finds earlier messages and memories from a question."""
