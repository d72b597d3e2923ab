"""Rules of the tests' own. The hub loads them from their specs, as it does the built-in ones."""

import json

from hub.addons.spec import Spec
from hub.onebot.events import Event
from hub.rules.rule import Rule


class Scripted(Rule):
    """Watches the links in `links`, and decides by the functions that a test puts in."""

    def __init__(self, ctx, config):
        super().__init__(ctx, config)
        self.links = set()
        self.decide_event = self.decide_action = lambda subject: None
        self.asked = []
        """The link and the text of each event that it was asked about."""

    def watches(self, link):
        return link.name in self.links

    def on_event(self, link, event):
        self.asked.append((link.name, event.text))
        return self.decide_event(event)

    def on_action(self, account, action):
        return self.decide_action(action)


class Shared(Scripted):
    """Decides alike for every link."""

    def sharing_key(self, link):
        return None


class Observer(Rule):
    """Has only the hooks that observe. Each raises if its name is in `failing`."""

    def __init__(self, ctx, config):
        super().__init__(ctx, config)
        self.seen, self.failing = [], set()

    def events_arrived(self, account, records):
        self._see("events_arrived")

    def action_arrived(self, account, action):
        self._see("action_arrived")

    def action_succeeded(self, account, action, reply):
        self._see("action_succeeded")

    def _see(self, hook):
        self.seen.append(hook)
        if hook in self.failing:
            raise RuntimeError("a fault of the rule")


def spec(name, order=0, kind=Scripted):
    return Spec(name, f"{__name__}:{kind.__name__}", order=order)


def appending(suffix):
    """Return a decision that gives the link the event with `suffix` after its text."""

    def decide(event):
        text = event.text + suffix
        changes = {"raw_message": text, "message": [{"type": "text", "data": {"text": text}}]}
        return Event(json.dumps(event.body | changes).encode())

    return decide


def failing(subject):
    raise RuntimeError("a fault of the rule")
