"""Recovers the messages that were missed while upstream was not connected."""
