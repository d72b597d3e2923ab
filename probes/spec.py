"""The probes addon. It is always on, since a bot can answer a probe late, even after a restart."""

from hub.addons.spec import Spec
from probes.catalog import CAPABILITIES, CAPABILITY, PROBE
from probes.config import ProbeTables
from storage.translatable import msg

SPEC = Spec(
    "probes",
    "probes.addon:Probes",
    summary=msg("Gives bots made-up messages, and keeps their answers from QQ."),
    config=ProbeTables,
    operations=[PROBE, CAPABILITIES, CAPABILITY],
    order=-100,  # before the switches: a probe's answer is captured even where its bot is off
)
