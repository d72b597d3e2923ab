"""Runs `onebot-hub` in forks of a process that has done its imports, which saves a second a command."""

import atexit
import gc
import importlib
import json
import os
import runpy
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

PRELOADED = ("onebot_hub.cli", "onebot_hub.cli.tree", "onebot_hub.clients")


class Launcher:
    """Runs one command at a time, always in the environment that is given here."""

    def __init__(self, environment):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._server = subprocess.Popen([sys.executable, "-m", __name__], env=environment, **pipes)
        atexit.register(self._server.communicate)

    def run(self, folder, arguments, timeout_s):
        with tempfile.TemporaryDirectory() as streams:
            outputs = [Path(streams, name) for name in ("out", "err")]
            request = [str(folder), arguments, [os.devnull, *map(str, outputs)], timeout_s]
            self._server.stdin.write(json.dumps(request).encode() + b"\n")
            self._server.stdin.flush()
            code = int(self._server.stdout.readline())
            printed = [file.read_text(encoding="utf-8") for file in outputs]
        assert code != -signal.SIGALRM, f"{arguments} still ran after {timeout_s} s: {printed}"
        return subprocess.CompletedProcess(arguments, code, *printed)


def _serve():
    with os.fdopen(os.dup(0), "rb") as requests, os.fdopen(os.dup(1), "wb", buffering=0) as answers:
        for name in PRELOADED:
            importlib.import_module(name)
        gc.freeze()
        for line in requests:
            if not (child := os.fork()):
                return json.loads(line)
            answers.write(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    sys.exit()


if __name__ == "__main__":
    folder, sys.argv[1:], streams, timeout_s = _serve()  # it returns only in a fork
    signal.alarm(timeout_s)
    os.chdir(folder)
    for number, file in enumerate(streams):
        os.dup2(os.open(file, os.O_RDWR | os.O_CREAT), number)
    runpy.run_module("onebot_hub", run_name="__main__", alter_sys=True)
