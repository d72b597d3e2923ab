"""Changing the config file through the admin API."""
