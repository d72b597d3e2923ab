"""Lets the agent read files in the folders that the operator names."""
