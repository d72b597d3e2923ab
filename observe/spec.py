"""The specs of the addons that look at the hub's traffic."""

from hub.addons.spec import Borrowed, Spec, Tables
from hub.config import UpstreamConfig
from observe.config import BackfillConfig, MediaConfig
from storage.translatable import msg


class MediaTables(Tables):
    media: MediaConfig = MediaConfig()

    @property
    def is_on(self) -> bool:
        return self.media.fetch


class BackfillTables(Tables):
    backfill: BackfillConfig = BackfillConfig()
    upstream: Borrowed[list[UpstreamConfig]]

    @property
    def is_on(self) -> bool:
        return self.backfill.enabled


BACKFILL = Spec(
    "backfill",
    "observe.backfill.addon:Backfill",
    summary=msg("Recovers the messages that were missed while upstream was not connected."),
    config=BackfillTables,
)
MEDIA = Spec(
    "media",
    "observe.media:MediaFetcher",
    summary=msg("Saves incoming pictures, voice and files."),
    config=MediaTables,
)
COMMANDS = Spec(
    "commands",
    "observe.commands:HubCommands",
    summary=msg("Answers /status, /bots, /bot and /why in QQ."),
)
