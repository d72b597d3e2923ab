"""The hub and the plain loop as processes."""

import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Self

import psutil

from benchmarks.events import SELF_ID
from benchmarks.run import PATIENCE_S, BenchmarkError, wait_for

ROOT = Path(__file__).parent.parent
ADMIN_TOKEN = "admin-token-for-benchmarks"

_CONFIG = """
[admin]
url = "{admin_url}"
token = "{token}"

[[upstream]]
name = "main"
type = "ws-listen"
url = "ws://127.0.0.1:{port}/"
self_id = {self_id}
"""
_LINK = """
[[downstream]]
name = "bot{index}"
type = "ws-dial"
upstream = "main"
url = "ws://127.0.0.1:{port}/"
{keys}
"""


class RelayProcess:
    """A relay in a process of its own, which listens for the source on `port` once entered."""

    def __init__(self, folder: Path, port: int, *arguments: object) -> None:
        self.folder, self.port = folder, port
        self._command = [sys.executable, "-m", *map(str, arguments)]
        self._output = folder / "output.txt"

    def __enter__(self) -> Self:
        began = time.perf_counter()
        with self._output.open("wb") as output:
            self._process = subprocess.Popen(self._command, cwd=ROOT, stdout=output, stderr=output)
        try:
            wait_for("the relay to listen", self._is_listening)
        except BaseException:
            self.__exit__()
            raise
        self.start_s = time.perf_counter() - began
        return self

    def __exit__(self, *exception: object) -> None:
        self._process.terminate()
        try:
            self._process.wait(PATIENCE_S)
        finally:
            self._process.kill()

    @property
    def output(self) -> str:
        return self._output.read_text("utf-8", "replace")

    def resident_bytes(self) -> int:
        return int(max(one.memory_info().rss for one in self._processes()))

    def is_at_rest(self, for_s: float) -> bool:
        """Watch the relay for this long, and return whether it used under a tenth of a core."""
        before = self._cpu_s()
        time.sleep(for_s)
        return self._cpu_s() - before < for_s / 10

    def _cpu_s(self) -> float:
        return float(max(sum(one.cpu_times()[:2]) for one in self._processes()))

    def _processes(self) -> list[psutil.Process]:
        # On Windows, a virtual environment's python is a launcher with the real one as its child.
        process = psutil.Process(self._process.pid)
        return [process, *(process.children() if sys.platform == "win32" else ())]

    def _is_listening(self) -> bool:
        if self._process.poll() is not None:
            raise BenchmarkError(f"the relay ended: {self.output}")
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class PlainProcess(RelayProcess):
    def __init__(self, folder: Path, bot_ports: list[int]) -> None:
        (port,) = free_ports(1)
        super().__init__(folder, port, "benchmarks.plain", port, *bot_ports)


class HubProcess(RelayProcess):
    """The real `onebot-hub run`, with every setting at its default but for each link's `keys`."""

    def __init__(
        self, folder: Path, bot_ports: list[int], keys: Sequence[str] = (), module: str = "onebot_hub"
    ) -> None:
        port, admin_port = free_ports(2)
        self.admin_url = f"http://127.0.0.1:{admin_port}"
        self.config, self.data = folder / "config.toml", folder / "data"
        head = _CONFIG.format(admin_url=self.admin_url, token=ADMIN_TOKEN, port=port, self_id=SELF_ID)
        links = [
            _LINK.format(index=index, port=one, keys=own or "")
            for index, (one, own) in enumerate(zip_longest(bot_ports, keys))
        ]
        self.config.write_text(head + "".join(links), encoding="utf-8")
        super().__init__(folder, port, module, "run", "--config", self.config)


def free_ports(count: int) -> list[int]:
    held = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [one.getsockname()[1] for one in held]
    for one in held:
        one.close()
    return ports
