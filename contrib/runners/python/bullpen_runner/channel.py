"""The pipes to the supervisor: a line for each message, in on 3 and out on 4."""

# By name, because an application may replace these, as gevent does.
from os import getpid, read, write
from select import POLLIN, poll
from typing import Optional

from .codec import Message, decode

INPUT_FD = 3
OUTPUT_FD = 4


def send(line: bytes) -> None:
    rest = memoryview(line)
    while rest:
        rest = rest[write(OUTPUT_FD, rest) :]


class Channel:
    """Reads only when asked, since a thread would slow each job and make fork unsafe."""

    def __init__(self) -> None:
        self.ended = False
        self._pid = getpid()
        self._buffer = bytearray()
        self._searched = 0
        self._poller = poll()
        self._poller.register(INPUT_FD, POLLIN)

    def is_ours(self) -> bool:
        """False in a process that the handler has forked."""
        return getpid() == self._pid

    def is_drained(self) -> bool:
        """Whether the next message, if there is one, is still all in the pipe."""
        return not self._buffer

    def receive(self, wait: bool) -> Optional[Message]:
        """None at the end of input, or if no message has come and `wait` is false."""
        while (end := self._buffer.find(b"\n", self._searched)) < 0:
            self._searched = len(self._buffer)
            # Even to wait, because an event loop may have made the pipe non-blocking.
            if self.ended or not self._poller.poll(None if wait else 0):
                return None
            chunk = read(INPUT_FD, 64 * 1024)
            self._buffer += chunk
            self.ended = not chunk
        line = self._buffer[:end].decode()
        del self._buffer[: end + 1]
        self._searched = 0
        return decode(line)
