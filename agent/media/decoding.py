"""Turns an untrusted picture into a small JPEG that every service takes, by the program `still`."""

import asyncio
import atexit
import contextlib
import os
import struct
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from agent.media import still
from agent.media.still import ANSWER, REQUEST, Outcome
from agent.media.tables import VisionConfig
from hub.file_types import picture_type
from hub.operations import OperationError
from storage.section import MIB
from storage.translatable import msg

MEMORY_MIB = 256
"""What one picture may take under the default config."""
DEADLINE_S = 30.0
IDLE_S = 5.0
"""The program stays this long for the next picture, since starting it costs more than most pictures."""

_ONE_AT_A_TIME = ThreadPoolExecutor(1, "pictures")


async def to_still_jpeg(content: bytes, config: VisionConfig) -> bytes:
    """Return one frame of the picture as an upright JPEG without metadata. Raises OperationError."""
    if not (kind := picture_type(content)):
        raise OperationError(msg("it is not a PNG, JPEG, GIF, WebP or BMP picture"))
    pixels, memory_mib = (config.max_megapixels * 1e6, config.shrink_to_megapixels * 1e6), _memory_mib(config)
    header = REQUEST.pack(kind.upper().ljust(4).encode(), *pixels, memory_mib * MIB, len(content))
    loop = asyncio.get_running_loop()
    outcome, jpeg = await loop.run_in_executor(_ONE_AT_A_TIME, _decoder.ask, header, content)
    match outcome:
        case Outcome.DONE:
            return jpeg
        case Outcome.TOO_MANY_PIXELS:
            problem = msg("the picture has over {limit:g} million pixels", limit=config.max_megapixels)
        case Outcome.TOO_MUCH_MEMORY:
            problem = msg("decoding the picture would take over {limit} MiB of memory", limit=memory_mib)
        case _:
            problem = msg("the picture is damaged")
    raise OperationError(problem)


def _memory_mib(config: VisionConfig) -> int:
    """Return the limit on memory. It grows for an operator who has asked for larger pictures."""
    usual = VisionConfig()
    more = 8 * max(config.max_megapixels - usual.max_megapixels, 0)
    more += 32 * max(config.shrink_to_megapixels - usual.shrink_to_megapixels, 0)
    return int(min(MEMORY_MIB + more, 2**20))  # TOML allows `inf`


class _Decoder:
    """Keeps the program running for as long as pictures come. It also ends by itself when the hub dies."""

    def __init__(self) -> None:
        self._program: subprocess.Popen[bytes] | None = None
        self._idle: threading.Timer | None = None
        self._lock = threading.RLock()

    def ask(self, header: bytes, content: bytes) -> tuple[int, bytes]:
        """Return the program's outcome and JPEG. This blocks. Raises OperationError if it gives none."""
        with self._lock:
            if self._idle:
                self._idle.cancel()
            program = self._running()
            assert program.stdin and program.stdout
            deadline = _after(DEADLINE_S, program.kill)
            try:
                program.stdin.writelines((header, content))
                program.stdin.flush()
                outcome, length = ANSWER.unpack(program.stdout.read(ANSWER.size))
                if len(jpeg := program.stdout.read(length)) < length:
                    raise EOFError
            except (OSError, EOFError, struct.error):
                self.close()
                text = msg("the picture's decoder failed, or took over {seconds:g} s", seconds=DEADLINE_S)
                raise OperationError(text) from None
            finally:
                deadline.cancel()
            self._idle = _after(IDLE_S, self.close)
            return outcome, jpeg

    def close(self) -> None:
        with self._lock:
            program, self._program = self._program, None
            if program:
                with contextlib.suppress(OSError), program:  # leaving closes its pipes, and waits for it
                    program.kill()

    def _running(self) -> subprocess.Popen[bytes]:
        if self._program is None or self._program.poll() is not None:
            self.close()
            try:
                self._program = subprocess.Popen(
                    [sys.executable, "-P", "-m", still.__name__],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,  # or any member could write to the hub's console
                    # So glibc gives one picture's memory back, and it does not count against the next.
                    env=os.environ | {"MALLOC_MMAP_THRESHOLD_": str(2 * MIB)},
                )
            except OSError as error:
                text = msg("the picture's decoder cannot be started: {reason}", reason=error.strerror)
                raise OperationError(text, "unavailable") from None
        return self._program


def _after(seconds: float, action: Callable[[], None]) -> threading.Timer:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()
    return timer


_decoder = _Decoder()
atexit.register(_decoder.close)
