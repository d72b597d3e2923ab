"""The class that a rule extends."""

from hub.addons.addon import Config
from hub.addons.context import ADDON_SENDER
from hub.addons.in_relay import RelayAddon
from hub.relay.rules import Hooks


class Rule(RelayAddon[Config], Hooks):
    """An addon whose `Hooks` the relay calls while it is on, in the `order` of its spec."""

    stops_last = True
    stays_on = True

    def join_relay(self) -> None:
        rules, spec = self.ctx.relay.rules, self.ctx.spec
        name = ADDON_SENDER + spec.name if spec.home else spec.name  # so that it takes no built-in's
        rules.add(name, spec.order, self)
        self.ctx.on_stop(lambda: rules.remove(name))

    def draft(self, config: Config) -> Hooks:
        """Return hooks that decide as this rule would under a config that is not saved yet, for a preview.

        A rule that decides by its config overrides this. The running rule must stay as it is.
        """
        return self
