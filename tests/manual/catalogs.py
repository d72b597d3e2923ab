from agent import catalog as agent
from app.settings import catalog as settings
from app.sweeping import SWEEP
from observe.operations import catalog as observe
from probes import catalog as probes

CATALOGS = {
    "The hub and its history": observe.OPERATIONS,
    "Probes": probes.OPERATIONS,
    "The agent": agent.OPERATIONS,
    "The data folder": (SWEEP,),
    "Changing the config": settings.OPERATIONS,
}
OPERATIONS = {one.name: one for operations in CATALOGS.values() for one in operations}
