"""What a runner must do with the reference handler, whose jobs docs/runners.md lists.

These share a processor for as long as they pass. Each docstring is a title.
"""

from typing import Any, Callable, List

from .check import Skip, require, require_equal, show
from .messages import CHECKPOINT_MAX, DEPTH_MAX, Message, line_of
from .processor import Processor
from .run import Run, job_message

Behaviour = Callable[[Processor], None]

BEHAVIOURS: List[Behaviour] = []


def behaviour(check: Behaviour) -> Behaviour:
    BEHAVIOURS.append(check)
    return check


def start(processor: Processor, name: str, data: Any = None, **fields: Any) -> Run:
    run = Run(processor, job_message(name, data, **fields), needs_id=True)
    run.link.write(line_of(run.job))
    return run


def _with_raw(message: Message, json: str) -> bytes:
    """Puts JSON that Python might not write in place of the value "RAW"."""
    return line_of(message).replace(b'"RAW"', json.encode())


def _require_fields(message: Message, **fields: Any) -> None:
    for name, value in fields.items():
        require_equal(f'"{name}" in {show(message)}', message.get(name), value)


def _require_healthy(processor: Processor) -> None:
    require_equal("the next job's result", start(processor, "echo", [1]).result(), [1])


def _nested(depth: int) -> str:
    return "[" * depth + "]" * depth


_AWKWARD = [_nested(DEPTH_MAX), '["\\ud800"]', f"[{'9' * 5000}]", "[1e999]"]


@behaviour
def echoes(processor: Processor) -> None:
    """gives the handler its data, and sends back its result"""
    text = 'é€😀 \u2028 "\\ \n\0'
    containers: List[Any] = [[], {text: [{"id": "x", "data": None}]}]
    for data in [None, False, 0, -1.5, 2**53, "", text, *containers]:
        require_equal("the result", start(processor, "echo", data).result(), data)


@behaviour
def echoes_much(processor: Processor) -> None:
    """carries data that is large, or nested 511 deep"""
    deep: List[Any] = []
    for _ in range(DEPTH_MAX - 2):
        deep = [deep]
    for data in "€" * 1_000_000, [{"a": ['\\"[{']}] * 2000, deep:
        require_equal("the result", start(processor, "echo", data).result(), data)


@behaviour
def survives_awkward_data(processor: Processor) -> None:
    """loses at most the one job to data that its language cannot hold"""
    for json in _AWKWARD:
        run = Run(processor, job_message("echo", "RAW"), needs_id=True)
        run.link.write(_with_raw(run.job, json))
        outcome = run.outcome()
        require(outcome["type"] == "done" or outcome.get("error"), f"it sent {show(outcome)}")
    _require_healthy(processor)


@behaviour
def spares_neighbours(processor: Processor) -> None:
    """keeps the text around half a surrogate pair"""
    result = start(processor, "echo", "\\ud800 \ud800abcdef \udc00").result()
    kept = str(result).replace("\ud800", "\ufffd").replace("\udc00", "\ufffd")
    require_equal("the result", kept, "\\ud800 \ufffdabcdef \ufffd")


@behaviour
def describes(processor: Processor) -> None:
    """gives the handler the job's other fields"""
    parent = {"id": "1", "queueKey": "bull:above"}
    cases: List[Message] = [{"deadline": 1800000000000, "parent": parent, "attempt": 3}, {}]
    for more in cases:
        run = start(processor, "describe", opts={"attempts": 5}, **more)
        names = "id", "queue", "name", "attempt", "timestamp", "deadline", "parent", "opts"
        require_equal("the job", run.result(), {name: run.job.get(name) for name in names})


@behaviour
def sends_notes(processor: Processor) -> None:
    """sends progress, log and data, in order"""
    run = start(processor, "notes", {"progress": {"a": 1}, "log": "é\nb", "data": [2]})
    run.result()
    expected = [
        {"type": "progress", "value": {"a": 1}},
        {"type": "log", "text": "é\nb"},
        {"type": "data", "value": [2]},
    ]
    require_equal("what it sent", run.notes, expected)


@behaviour
def keeps_checkpoints(processor: Processor) -> None:
    """sends a checkpoint, and gives the handler the last one"""
    for value in {"é": [1, None]}, 0, "x" * (CHECKPOINT_MAX - 2):
        run = start(processor, "resume", value)
        run.failure()
        require_equal("what it sent", run.notes, [{"type": "checkpoint", "value": value}])
        resumed = start(processor, "resume", attempt=2, checkpoint=value)
        require_equal("the checkpoint", resumed.result(), value)


@behaviour
def refuses_large_checkpoints(processor: Processor) -> None:
    """refuses a checkpoint of over 64K, and says so"""
    run = start(processor, "resume", "é" * (CHECKPOINT_MAX // 2))
    failure = run.failure()
    require_equal("what it sent", run.notes, [])
    require("64K" in str(failure.get("error")), f"the reason is unclear: {show(failure)}")


@behaviour
def tells_encodings(processor: Processor) -> None:
    """tells the handler when its data stands for bytes"""
    cases: List[Message] = [{"encoding": "base64"}, {"encoding": "text"}, {}]
    for more in cases:
        run = start(processor, "encoding", "/w==", **more)
        require_equal("the encoding", run.result(), more.get("encoding"))


@behaviour
def flushes(processor: Processor) -> None:
    """flushes what was printed before the outcome"""
    run = start(processor, "print", "é with no end of line")
    run.result()
    require_equal("the output", processor.printed(), run.job["data"] * 2)


@behaviour
def fails(processor: Processor) -> None:
    """fails a job whose handler throws, with the error and its stack"""
    failure = start(processor, "throw", "it bröke").failure()
    require("it bröke" in str(failure.get("error")), f"the error is missing: {show(failure)}")
    require("reference" in str(failure.get("stack")), f"the stack is missing: {show(failure)}")
    require(failure.get("retry") is not False, "it forbids a retry")


@behaviour
def steers_retries(processor: Processor) -> None:
    """fails a job for good, or with a wait of its own"""
    _require_fields(start(processor, "fatal", "never").failure(), error="never", retry=False)
    failure = start(processor, "retry", 1500, opts={"backoff": {"type": "custom"}}).failure()
    _require_fields(failure, retry_ms=1500)
    require(failure.get("retry") is not False, "it forbids the retry")


@behaviour
def puts_off(processor: Processor) -> None:
    """sends snooze, requeue and wait-children"""
    snooze = start(processor, "snooze", 600_000).outcome()
    # A handler may name a time, from which the runner works out the wait.
    is_right = snooze["type"] == "snooze" and 500_000 < float(snooze.get("ms") or 0) <= 600_000
    require(is_right, f"it sent {show(snooze)}, not a snooze of 600000 ms")
    _require_fields(start(processor, "requeue", 250).outcome(), type="requeue", hold_ms=250)
    _require_fields(start(processor, "wait-children").outcome(), type="wait-children")


@behaviour
def refuses_bad_results(processor: Processor) -> None:
    """fails a job whose result cannot be JSON, and says so"""
    failure = start(processor, "unencodable").failure()
    require("JSON" in str(failure.get("error")), f"the reason is unclear: {show(failure)}")
    _require_healthy(processor)


@behaviour
def adds(processor: Processor) -> None:
    """asks to add a job, and hands on the reply or the refusal"""
    job = {"name": "n", "data": {"a": 1}, "opts": {"delay": 5}, "queue": "other", "child": True}
    for reply in {"value": "77"}, {"error": "not allowed"}:
        run = start(processor, "add", job)
        _require_fields(run.request(), type="add", **job)
        run.send("future")
        run.send("reply", **reply)
        require_equal("what the handler got", run.result(), reply)


@behaviour
def asks_about_children(processor: Processor) -> None:
    """asks about children, and survives any reply"""
    run = start(processor, "children")
    _require_fields(run.request(), type="children", get="results")
    results = {"bull:q:1": None, "bull:q:2": "é" * 100_000}
    run.send("reply", value=results)
    require_equal("what the handler got", run.result(), results)
    for json in _AWKWARD:
        run = start(processor, "children")
        run.request()
        run.link.write(_with_raw({"type": "reply", "id": run.job["id"], "value": "RAW"}, json))
        run.outcome()


@behaviour
def cancels(processor: Processor) -> None:
    """shows output as it comes, and lets the handler see a cancel"""
    run = start(processor, "cancel")
    run.request()
    run.send("reply", value={})
    run.link.wait_for('the line "waiting"', lambda: b"waiting\n" in run.link.output)
    run.send("cancel", reason="timeout")
    _require_fields(run.failure(), error="timeout")


@behaviour
def cancels_during_requests(processor: Processor) -> None:
    """hears a cancel that comes just before or after a reply"""
    for step in 1, -1:
        run = start(processor, "cancel")
        run.request()
        both = {"type": "cancel", "reason": "stop"}, {"type": "reply", "value": {}}
        run.link.write(b"".join(line_of({"id": run.job["id"], **m}) for m in both[::step]))
        _require_fields(run.failure(), error="stop")


@behaviour
def keeps_threads_apart(processor: Processor) -> None:
    """keeps the messages and replies of threads apart"""
    names = [letter * 100_000 for letter in "abcd"]
    run = start(processor, "threads", names)
    for _ in names:
        run.send("reply", value=str(run.request().get("name"))[0])
    require_equal("the replies", run.result(), list("abcd"))
    require_equal("the log", sorted(str(note.get("text")) for note in run.notes), names)


@behaviour
def keeps_forks_out(processor: Processor) -> None:
    """lets no fork of the handler speak"""
    run = start(processor, "fork")
    result = run.result()
    if result == "cannot":
        raise Skip("its language cannot fork")
    require_equal("what was sent", [*run.notes, result], ["parent"])
    _require_healthy(processor)


@behaviour
def hides_descriptors(processor: Processor) -> None:
    """keeps descriptors 3 and 4 from programs that the handler starts"""
    script = "(true <&3) 2>&- && exit 3; (true >&4) 2>&- && exit 4; exit 9"
    leaked = start(processor, "shell", script).result()
    require(leaked not in (3, 4), f"a program inherited descriptor {leaked}")
    require_equal("the script's status", leaked, 9)
