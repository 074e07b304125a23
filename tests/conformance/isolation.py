"""Run jobs in forked children, so that a crash or a hang costs one job and not the import of a framework."""

import os
import pickle
import signal
import sys
import traceback

SECONDS_PER_JOB = 120


class Death(str):
    """Stands in for the result of a job that killed its process."""


def _serve(work, jobs, pipe):
    # Paddle's own handler would print a page for each crash.
    for number in (signal.SIGSEGV, signal.SIGABRT, signal.SIGFPE, signal.SIGBUS, signal.SIGILL):
        signal.signal(number, signal.SIG_DFL)
    try:
        with os.fdopen(pipe, "wb") as stream:
            for job in jobs:
                signal.alarm(SECONDS_PER_JOB)
                pickle.dump(work(job), stream)
                stream.flush()
    except BaseException:
        traceback.print_exc()
        sys.stderr.flush()
        os._exit(1)
    os._exit(0)


def isolated(work, jobs):
    """Return `work(job)` for each job, or a Death."""
    results = []
    while len(results) < len(jobs):
        reading, writing = os.pipe()
        child = os.fork()
        if child == 0:
            os.close(reading)
            _serve(work, jobs[len(results) :], writing)
        os.close(writing)
        with os.fdopen(reading, "rb") as stream:
            try:
                while True:
                    results.append(pickle.load(stream))
            except (EOFError, pickle.UnpicklingError):
                pass
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if len(results) < len(jobs):
            results.append(Death(signal.Signals(-code).name if code < 0 else f"exit {code}"))
    return results
