"""The specs of the addons that look at the hub's traffic."""

from hub.addons.spec import Spec, Tables
from observe.config import MediaConfig
from storage.translatable import msg


class MediaTables(Tables):
    media: MediaConfig = MediaConfig()

    @property
    def is_on(self) -> bool:
        return self.media.fetch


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
