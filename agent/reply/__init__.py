"""The old home of `agent.core.reply`."""

import sys

from agent.core.reply import media, parts, sending

sys.modules |= {f"{__name__}.media": media, f"{__name__}.parts": parts, f"{__name__}.sending": sending}
