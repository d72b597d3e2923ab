"""Starts programs as forks of a process that has done their imports, which saves a second each time."""

import atexit
import contextlib
import gc
import importlib
import json
import os
import runpy
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path


class Fork:
    """The part of `subprocess.Popen` that the tests use."""

    def __init__(self, pid, endings):
        self.pid, self.returncode, self._ending = pid, None, Path(endings, str(pid))

    def poll(self):
        if self.returncode is None and self._ending.is_symlink():
            self.returncode = int(self._ending.readlink().name)
            self._ending.unlink()
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


class Launcher:
    """A process that has imported `modules` in `environment`. Any thread may ask it for a fork."""

    def __init__(self, modules, environment):
        self._endings, self._asking = tempfile.TemporaryDirectory(), threading.Lock()
        self._server = subprocess.Popen(
            [sys.executable, "-P", __file__, self._endings.name, *modules],
            cwd=self._endings.name,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        atexit.register(self._server.communicate)

    def start(self, folder, module, arguments, outputs):
        """Do what `python -m MODULE ARGUMENTS` does. Its two streams are appended to the files `outputs`."""
        request = json.dumps([folder, module, arguments, outputs], default=str)
        with self._asking:
            self._server.stdin.write(f"{request}\n".encode())
            self._server.stdin.flush()
            return Fork(int(self._server.stdout.readline()), self._endings.name)


def _serve(endings, *modules):
    """Fork for each request, and return that request in the fork."""

    def note_endings(*_):
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                # A link, because it appears together with its content.
                Path(endings, str(ended[0])).symlink_to(str(os.waitstatus_to_exitcode(ended[1])))

    with os.fdopen(os.dup(0), "rb") as requests, os.fdopen(os.dup(1), "wb", buffering=0) as answers:
        os.dup2(2, 1)  # an import may print
        for name in modules:
            importlib.import_module(name)
        gc.freeze()
        signal.signal(signal.SIGCHLD, note_endings)
        for line in requests:
            if not (child := os.fork()):
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                return json.loads(line)
            answers.write(b"%d\n" % child)
    sys.exit()


def _become(folder, module, arguments, outputs):
    for number, file in enumerate([os.devnull, *outputs]):
        os.dup2(opened := os.open(file, os.O_RDWR | os.O_APPEND), number)
        os.close(opened)
    os.chdir(folder)
    sys.path.insert(0, folder)
    sys.argv[1:] = arguments
    runpy.run_module(module, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _become(*_serve(*sys.argv[1:]))
