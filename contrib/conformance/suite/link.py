"""Our ends of the descriptors of one process."""

import fcntl
import os
import select
import termios
import time
from array import array
from typing import Callable, List, Optional

from .check import Failure
from .messages import Message, parse

# For conditions that no descriptor signals, such as a pipe's becoming empty.
_RECHECK_S = 0.002


def lift(fd: int) -> int:
    """Moves a descriptor above the five that a processor gets."""
    lifted = fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 5)
    os.close(fd)
    return lifted


class Link:
    """`theirs` are to be the process's descriptors 0 to 4. `output` is what it has printed."""

    def __init__(self, timeout_s: float) -> None:
        output, their_output = os.pipe()
        their_input, self._input = os.pipe()
        messages, their_messages = os.pipe()
        nothing = os.open(os.devnull, os.O_RDONLY)
        ends = nothing, their_output, os.dup(their_output), their_input, their_messages
        self.theirs: List[int] = [lift(fd) for fd in ends]
        self.output = bytearray()
        self._timeout_s = timeout_s
        self._lines = bytearray()
        self._unsent = bytearray()
        self._messages = messages
        # In this order, so that what was printed before a message is seen with it.
        self._open = {messages: self._lines, output: self.output}
        for fd in self._input, messages, output:
            os.set_blocking(fd, False)

    def close_theirs(self) -> None:
        while self.theirs:
            os.close(self.theirs.pop())

    def close_input(self) -> None:
        if self._input >= 0:
            os.close(self._input)
        self._input = -1
        self._unsent.clear()

    def close(self) -> None:
        self.close_theirs()
        self.close_input()
        while self._open:
            os.close(self._open.popitem()[0])

    def write(self, data: bytes) -> None:
        """Never waits: what does not fit goes out during later waits."""
        self._unsent += data
        self._exchange()

    def unread(self) -> int:
        """How many of the bytes that were written it has yet to read."""
        count = array("i", [0])
        fcntl.ioctl(self._input, termios.FIONREAD, count)
        return count[0] + len(self._unsent)

    def has_spoken(self) -> bool:
        """Whether a line has come, or nothing more can."""
        return b"\n" in self._lines or self._messages not in self._open

    def next_message(self, awaited: str) -> Optional[Message]:
        """None once it has closed descriptor 4."""
        while True:
            self.wait_for(awaited, self.has_spoken)
            if not self._lines:
                return None
            line, _, self._lines[:] = self._lines.partition(b"\n")
            if line.strip():
                return parse(bytes(line))

    def wait_for(self, awaited: str, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + self._timeout_s
        while not condition():
            if time.monotonic() > deadline:
                hint = ", and a line has no end" if self._lines else ""
                raise Failure(f"waited {self._timeout_s:g} s for {awaited}{hint}")
            select.select(self._open, [self._input] if self._unsent else [], [], _RECHECK_S)
            self._exchange()
        self._exchange()

    def _exchange(self) -> None:
        try:
            if self._unsent:
                del self._unsent[: os.write(self._input, self._unsent)]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._unsent.clear()
        # One read takes all that a pipe holds.
        for fd, heard in list(self._open.items()):
            try:
                chunk = os.read(fd, 1 << 20)
            except BlockingIOError:
                continue
            heard += chunk
            if not chunk:
                del self._open[fd]
                os.close(fd)
