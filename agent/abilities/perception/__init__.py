"""Turns pictures, voice, cards and forwarded messages into what a model can read."""
