"""The `[approval]` table, which several abilities read. A plain relay imports this."""

from fnmatch import fnmatchcase
from typing import Literal

from pydantic import Field

from storage.section import Section


class ApprovalConfig(Section):
    always: list[str] = []
    """Further tools and OneBot actions that need approval. `*` stands for any text."""
    never: list[str] = []
    """Those that run unasked although they need it by default. `always` wins."""
    expire_s: float = Field(default=300, gt=0, le=3600)
    """Without an answer in this time, the call does not run."""
    ask_in: Literal["chat", "private", "nowhere"] = "chat"
    """Where QQ shows the call: in the run's `chat`, in `private` to each superuser, or `nowhere`."""

    @property
    def lists(self) -> dict[str, list[str]]:
        """Both lists of names, by their keys in the file."""
        return {"approval.always": self.always, "approval.never": self.never}

    def is_needed(self, names: tuple[str, ...], by_default: bool) -> bool:
        """Return whether a call that goes by these names, its tool's and its action's, needs approval."""

        def is_in(patterns: list[str]) -> bool:
            return any(name and fnmatchcase(name, pattern) for name in names for pattern in patterns)

        return is_in(self.always) or (by_default and not is_in(self.never))
