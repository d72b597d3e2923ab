"""Makes and keeps the admin token of a hub whose config has none."""

import secrets

from storage.atomic import write_atomic
from storage.folder import DataFolder
from storage.log import get_logger

log = get_logger(__name__)


def saved_token(folder: DataFolder) -> str:
    """Return the token in the data folder, or an empty string."""
    try:
        return folder.token_file.read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeError):
        return ""


def ensure_token(folder: DataFolder) -> str:
    """Return the token in the data folder, after making one if there is none."""
    if token := saved_token(folder):
        return token
    token = secrets.token_hex(16)
    try:
        write_atomic(folder.token_file, token.encode())  # a new file is readable only by its owner
    except OSError as error:
        log.error("cannot save an admin token; set admin.token to use the API", reason=error.strerror)
    return token
