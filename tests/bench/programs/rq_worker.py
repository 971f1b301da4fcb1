"""An RQ worker, which forks for each job. Arguments: socket, queue."""

import sys

import noop  # noqa: F401 (loaded before the fork, or each job would import it)
from redis import Redis
from rq import Worker

socket, queue = sys.argv[1:]
worker = Worker([queue], connection=Redis(unix_socket_path=socket), log_job_description=False)
worker.work(logging_level="WARNING")
