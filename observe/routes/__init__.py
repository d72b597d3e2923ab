"""Explains what each bot gets of a message, and which rule decides it."""
