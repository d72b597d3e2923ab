"""Scheduled tasks that wake a chat's agent."""
