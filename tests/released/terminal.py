"""Runs command lines through the entry point, many in one process, since each start takes a second.

Each line brings the words and their stdin as JSON, and is answered with the exit code, stdout and stderr.
"""

import contextlib
import io
import json
import pkgutil
import sys
import tomllib
from pathlib import Path

if __name__ == "__main__":
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text(encoding="utf-8"))
    main = pkgutil.resolve_name(project["project"]["scripts"]["onebot-hub"])
    lines = sys.stdin
    for line in lines:
        words, typed = json.loads(line)
        sys.argv, sys.stdin = ["onebot-hub", *words], io.StringIO(typed)
        code, out, err = 0, io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            try:
                main()
            except SystemExit as ending:
                code = ending.code or 0
                if isinstance(code, str):
                    print(code, file=err)
                    code = 1
        print(json.dumps([code, out.getvalue(), err.getvalue()]), flush=True)
