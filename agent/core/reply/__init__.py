"""Turns what the model asks to say into QQ messages, and posts them."""
