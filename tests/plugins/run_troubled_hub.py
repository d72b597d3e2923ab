"""`onebot-hub run`, sweeping all the time, with the clock and the disk that `troubles.json` describes."""

import json
import resource
import sys
import threading
import time
from pathlib import Path

import time_machine

from onebot_hub import cli, recording, sweeping
from storage import index, state

sweeping.FIRST_SWEEP_S = sweeping.SWEEP_EVERY_S = 0.1
recording.RETRY_S = index.RETRY_S = state.RETRY_S = 0.5
REAL = time.time() - time.monotonic()
clock = time_machine.travel(time.time()).start()


def apply():
    troubles = json.loads(Path("troubles.json").read_bytes())
    room = 0 if troubles["is_full"] else resource.RLIM_INFINITY
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
    if abs((wanted := REAL + time.monotonic() + troubles["shift_s"]) - time.time()) > 60:
        clock.move_to(wanted)


def follow():
    while True:
        time.sleep(0.01)
        apply()


apply()
threading.Thread(target=follow, daemon=True).start()
sys.argv[1:] = ["run"]
cli.main()
