"""Turns messages into lines of JSON, and back."""

import json
import re
from itertools import accumulate
from typing import Any, Dict

Message = Dict[str, Any]

CHECKPOINT_MAX = 64 * 1024
DEPTH_MAX = 512

_decode = json.JSONDecoder().decode
_encode = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode

_PAYLOAD = re.compile(r',"(?:checkpoint|data|value)":')
_STEP = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}
_FILLER = bytes(byte for byte in range(256) if byte not in b'"[]{}')


def decode(line: str) -> Message:
    """If Python refuses the payload, as it does a huge integer, "unreadable" says why."""
    message: Message
    try:
        message = _decode(line)
    except (ValueError, RecursionError) as error:
        # The supervisor writes the type and the id before the payload.
        message = _decode(_PAYLOAD.split(line, maxsplit=1)[0] + "}")
        message["unreadable"] = str(error)
    return message


def check_checkpoint(value: Any) -> None:
    if (size := len(_encode(value))) > CHECKPOINT_MAX:
        raise ValueError(f"a checkpoint of {size} bytes is over the limit of 64K")


def _depth(line: bytes) -> int:
    bare = line.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _FILLER)
    brackets = b"".join(bare.split(b'"')[::2])
    return max(accumulate(map(_STEP.__getitem__, brackets)))


def encode(message: Message) -> bytes:
    """Raises rather than give a line that the supervisor would refuse."""
    line = (_encode(message) + "\n").encode("ascii")
    if line.count(b"[") + line.count(b"{") > DEPTH_MAX and _depth(line) > DEPTH_MAX:
        raise ValueError(f"it is nested more than {DEPTH_MAX - 1} deep")
    return line
