"""With this folder on PYTHONPATH, a Python and its children have a wall clock that is CLOCK_SHIFT_S ahead."""

import os
import time

import time_machine

time_machine.travel(time.time() + float(os.environ["CLOCK_SHIFT_S"])).start()
