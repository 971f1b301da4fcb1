"""What every processor must do, whatever its jobs are for.

Each rule has a processor to itself, which must then exit cleanly. Its docstring is its title.
"""

from typing import Any, Callable, List

from .check import require, require_equal
from .messages import Message, line_of
from .processor import Processor
from .run import Run

# Makes a message for the user's sample job, with any further fields.
Sample = Callable[..., Message]


def _serve(processor: Processor, job: Message, before: bytes = b"", after: bytes = b"") -> Any:
    """Gives the type of the outcome."""
    run = Run(processor, job)
    run.link.write(before + line_of(job) + after)
    return run.outcome()["type"]


def starts_and_ends(processor: Processor, sample: Sample) -> None:
    """says ready, and exits 0 at the end of its input"""


def answers(processor: Processor, sample: Sample) -> None:
    """answers each of several jobs with one outcome"""
    for _ in range(3):
        _serve(processor, sample())


def takes_any_id(processor: Processor, sample: Sample) -> None:
    """takes an id that is not a number"""
    _serve(processor, sample(id='repeat:"é" \\1'))


def waits_for_the_line(processor: Processor, sample: Sample) -> None:
    """waits for the rest of a job whose first byte comes alone"""
    run = Run(processor, sample())
    link, line = run.link, line_of(run.job)
    for piece in line[:1], line[1:20]:
        link.write(piece)
        link.wait_for("it to read", lambda: link.unread() == 0 or link.has_spoken())
        require(not link.has_spoken(), "it spoke or ended before it had read its job")
    link.write(line[20:])
    run.outcome()


def ignores_fields(processor: Processor, sample: Sample) -> None:
    """ignores fields that it does not know, in a line of over 1M"""
    usual = _serve(processor, sample())
    strange = sample(future={"type": "cancel", "id": "0"}, padding="é€😀" * 120_000)
    require_equal("the outcome", _serve(processor, strange), usual)


def ignores_types(processor: Processor, sample: Sample) -> None:
    """ignores types of message that it does not know"""
    usual = _serve(processor, sample())
    job = sample()
    before, after = line_of({"type": "future"}), line_of({"type": "future", "id": job["id"]})
    require_equal("the outcome", _serve(processor, job, before, after), usual)


def ignores_late_cancel(processor: Processor, sample: Sample) -> None:
    """ignores a cancel that has crossed its outcome"""
    first = sample()
    usual = _serve(processor, first)
    late = line_of({"type": "cancel", "id": first["id"], "reason": "timeout"})
    require_equal("the next outcome", _serve(processor, sample(), before=late), usual)


RULES: List[Callable[[Processor, Sample], None]] = [
    starts_and_ends,
    answers,
    takes_any_id,
    waits_for_the_line,
    ignores_fields,
    ignores_types,
    ignores_late_cancel,
]
