"""Lets the agent read a web page."""
