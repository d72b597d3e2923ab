"""A rule that refuses all that is sent to some chats. It runs in the relay, so it needs `in_relay = true`."""

from onebot_hub.addon import Account, Action, Refuse, Rule, Settings, Spec


class QuietSettings(Settings):
    chats: list[str] = []
    """Such as "group:20001"."""


class Quiet(Rule[QuietSettings]):
    def on_action(self, account: Account, action: Action) -> Refuse | None:
        if action.request.verb.startswith("send_") and action.chat in self.config.chats:
            return Refuse("this chat is kept quiet")
        return None


SPEC = Spec("quiet", "onebot_hub_tally.quiet:Quiet", summary="Keeps chats quiet.", config=QuietSettings)
