"""A job that does nothing, for the python runner and for RQ."""


def perform(_job):
    return None
