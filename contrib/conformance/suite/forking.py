"""What a runner must also do in fork mode, with the reference handler."""

import os
from typing import Callable, List

from .behaviours import start
from .check import require, require_equal
from .template import Template


def _require_fresh(template: Template) -> None:
    require_equal("the count of jobs", start(template, "state").result()["jobs"], 1)


def starts_afresh(template: Template) -> None:
    """gives each job the loaded state, new random numbers and no descriptor of the last"""
    first, second = (start(template, "state").result() for _ in range(2))
    require_equal("the count of jobs", [first["jobs"], second["jobs"]], [1, 1])
    require_equal("the count of after-fork calls", second["forks"], 1)
    require_equal("the first free descriptor", second["fd"], first["fd"])
    require(first["random"] != second["random"], "two jobs drew the same random number")


def moves_in(template: Template) -> None:
    """gives each job its own session and TMPDIR"""
    state = start(template, "state").result()
    require(state["leader"], "the job's process does not lead a session")
    require_equal("the folder for temporary files", state["tmpdir"], template.job_tmpdir)
    start(template, "shell", ': >"$TMPDIR/made"').result()
    require_equal("what a program left in TMPDIR", os.listdir(template.job_tmpdir), ["made"])


def skips_exit_hooks(template: Template) -> None:
    """runs none of the application's at-exit hooks in a child"""
    start(template, "echo").result()
    require_equal("the output", template.printed(), "")


def reports_exits(template: Template) -> None:
    """reports a child's exit status, and goes on"""
    start(template, "exit", 7)
    require_equal("the child's end", template.await_end(), "exit status 7")
    _require_fresh(template)


def reports_kills(template: Template) -> None:
    """reports that a child was killed, and goes on"""
    start(template, "children").request()
    template.kill_child()
    require_equal("the child's end", template.await_end(), "signal 9")
    _require_fresh(template)


FORKING: List[Callable[[Template], None]] = [
    starts_afresh,
    moves_in,
    skips_exit_hooks,
    reports_exits,
    reports_kills,
]
