import asyncio
import sys


def pytest_asyncio_loop_factories():
    """The loop that the hub runs on: uvloop's subprocesses differ from asyncio's."""
    if sys.platform == "win32":
        return {"asyncio": asyncio.new_event_loop}
    import uvloop

    return {"uvloop": uvloop.new_event_loop}
