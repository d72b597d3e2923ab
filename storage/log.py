"""Gives each module its logger. `onebot_hub.logs` decides where the lines go."""

import logging

import structlog

ROOT = "onebot-hub"

Logger = structlog.stdlib.BoundLogger


def get_logger(name: str) -> Logger:
    """Return a logger that takes context as keywords: `log.warning("cannot connect", link=name)`."""
    return Logger(logging.getLogger(f"{ROOT}.{name}"), [structlog.stdlib.render_to_log_kwargs], {})
