"""Installs the example addon and a new one, each from its own package, and runs their tests and mypy on them.

    python3 scripts/try_addons.py

Run it with a Python that has pip, after `python bootstrap.py test`. It leaves .venv as it is.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        site = Path(folder, "site")

        def run(*command: str | Path) -> None:
            subprocess.run(command, cwd=folder, env=os.environ | {"PYTHONPATH": str(site)}, check=True)

        run(PYTHON, "-m", "onebot_hub", "addon", "new", "greeter")
        packages = [Path(folder, "onebot-hub-greeter"), ROOT / "examples" / "tally"]
        run(
            sys.executable, "-m", "pip", "--python", PYTHON, "install", "--quiet", "--target", site, *packages
        )
        for package in packages:
            run(PYTHON, "-m", "pytest", "-q", "-p", "no:cacheprovider", package / "tests")
        sources = [source for package in packages for source in package.glob("onebot_hub_*")]
        strict = ["--strict", "--config-file", ROOT / "pyproject.toml", "--cache-dir", ROOT / ".mypy_cache"]
        subprocess.run([PYTHON, "-m", "mypy", *strict, *sources], cwd=ROOT, check=True)


if __name__ == "__main__":
    main()
