"""Personas, tasks, quotas, stickers and usage."""
