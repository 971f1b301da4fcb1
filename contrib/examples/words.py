"""bullpen run words --runner python -- contrib/examples/words:count"""


def count(job):
    job.log(f"attempt {job.attempt}")
    return {"words": len(job.data["text"].split())}
