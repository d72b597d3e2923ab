"""Calls that wait until a superuser has seen and allowed them."""
