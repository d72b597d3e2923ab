"""Lets a bot send files that lie on another machine than the implementation."""
