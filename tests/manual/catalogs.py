from agent.core import catalog as agent
from observe.operations import catalog as observe
from onebot_hub.settings import catalog as settings
from onebot_hub.sweeping import SWEEP
from probes import catalog as probes

CATALOGS = {
    "The hub and its history": observe.OPERATIONS,
    "Probes": probes.OPERATIONS,
    "The agent": agent.OPERATIONS,
    "The data folder": (SWEEP,),
    "Changing the config": settings.OPERATIONS,
}
OPERATIONS = {one.name: one for operations in CATALOGS.values() for one in operations}
