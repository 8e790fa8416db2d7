"""Does one job: a line of JSON in, and one out."""

import logging
import os
import sqlite3
import sys
import threading

from micronilm.errors import MicronilmError
from micronilm.service.jobs import Answer, Job

_NICENESS = 10


def _answer(job: Job) -> Answer:
    if job.task == "check prices":
        from micronilm.service.jobs.tariffs import check_prices

        return check_prices(job)
    if job.task == "import":
        from micronilm.service.jobs.tables import import_table

        return import_table(job)
    logging.disable()  # their notes are for someone who has just given a table
    if job.task == "learn":
        from micronilm.service.jobs.learn import learn

        return learn(job)
    if job.task == "send":
        from micronilm.service.jobs.send import send

        return send(job)
    from micronilm.service.jobs.report import write_report

    return write_report(job)


def _end_with_the_service() -> None:
    """Its end of the pipe closes however it dies."""
    os.read(0, 1)
    os._exit(1)


def main() -> None:
    if not (line := sys.stdin.readline()).endswith("\n"):  # the service was killed as it started this
        return
    job = Job.model_validate_json(line)
    threading.Thread(target=_end_with_the_service, daemon=True).start()
    if sys.platform != "win32" and not job.is_awaited:
        os.nice(_NICENESS)
    answers, sys.stdout = sys.stdout, sys.stderr
    try:
        answer = _answer(job)
    except (MicronilmError, OSError, sqlite3.Error) as error:
        answer = Answer(failed=True, words=str(error))
    print(answer.model_dump_json(), file=answers, flush=True)


if __name__ == "__main__":
    main()
