"""Run onebot-hub from a checkout with nothing but Python and pip.

    python bootstrap.py demo      any onebot-hub command, with its arguments
    python bootstrap.py test      the tests; further arguments go to pytest

The first call makes .venv and installs the versions pinned in constraints.txt.
"""

import hashlib
import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(with_dev_tools: bool) -> None:
    pins = (ROOT / "constraints.txt").read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    stamp = VENV / f"installed-{hashlib.sha256(pins + bytes(ROOT)).hexdigest()[:12]}"
    dev_stamp = stamp.with_suffix(".dev")
    if dev_stamp.exists() or (stamp.exists() and not with_dev_tools):
        return
    print("Installing into .venv (only needed once)...", file=sys.stderr, flush=True)
    if not PYTHON.exists():
        # The outer pip fills it, because Debian ships Python without ensurepip.
        venv.create(VENV, symlinks=os.name != "nt")
    pip = [sys.executable, "-m", "pip", "--python", str(PYTHON), "install", "--quiet"]
    target = ".[dev]" if with_dev_tools else "."
    if subprocess.call([*pip, "-c", "constraints.txt", "-e", target], cwd=ROOT, stdout=sys.stderr):
        sys.exit("pip could not install the dependencies; its reason is above.")
    for outdated in VENV.glob("installed-*"):
        outdated.unlink()
    (dev_stamp if with_dev_tools else stamp).touch()


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - this file is what an older Python runs first
        sys.exit("onebot-hub needs Python 3.11 or newer.")
    testing = arguments[:1] == ["test"]
    install(with_dev_tools=testing)
    if testing:
        os.chdir(ROOT)
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each process compiles the hub and its tests anew
        # More workers than a small machine has cores, since many tests mostly wait.
        command = [str(PYTHON), "-m", "pytest", "-n", "4", "--dist", "worksteal", *arguments[1:]]
    else:
        command = [str(PYTHON), "-P", "-m", "onebot_hub", *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)
    # Windows has no exec. Ctrl-C reaches the child too, which decides when to end.
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
