"""The rules view: who gets which message, and why."""
