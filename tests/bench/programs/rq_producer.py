"""Adds no-op jobs with RQ. Arguments: socket, queue, count."""

import sys

from redis import Redis
from rq import Queue

socket, name, count = sys.argv[1:]
queue = Queue(name, connection=Redis(unix_socket_path=socket))
queue.enqueue_many([Queue.prepare_data("noop.perform", [{"i": i}]) for i in range(int(count))])
