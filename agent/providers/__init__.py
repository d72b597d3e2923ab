"""Calls to OpenAI-compatible model providers. Only `connection` imports `openai`, on first use."""
