"""The timeline, turns and raw views."""
