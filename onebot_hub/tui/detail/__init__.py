"""One row, opened: its turn and its frames."""
