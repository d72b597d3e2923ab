"""Command rules: which bot gets which command, and under what name."""
