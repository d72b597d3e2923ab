"""Declares the operations that look at a hub, with their inputs and results."""
