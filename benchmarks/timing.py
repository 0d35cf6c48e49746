"""Feeds to time, and whole processes timed on them."""

import os
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median_high
from typing import NamedTuple

import orjson

from recipes.corpus import read

NEWSTAG = [str(Path(sys.executable).with_name("newstag"))]
# A child inherits its parent's peak memory, so a small process stands between.
_MEASURE = """import os, sys
child = os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ)
_, status, usage = os.wait4(child, 0)
os.write(int(sys.argv[1]), str(usage.ru_maxrss).encode())
sys.exit(os.waitstatus_to_exitcode(status))"""


class Timing(NamedTuple):
    seconds: float
    megabytes: int  # The peak of the largest process.


def feed_records(data: Path, count: int, names=("news/feed-dev", "news/feed-test")):
    """The files repeated, with a counter in each synopsis so that no two records are the same."""
    records = [record for name in names for record in read(data, name)]
    for number, record in enumerate(islice(cycle(records), count)):
        yield {**record, "synopsis": f"{record['synopsis']} {number}"}


def write_feed(path: Path, records) -> Path:
    if not path.exists():
        with open(path, "wb") as file:
            file.writelines(orjson.dumps(record) + b"\n" for record in records)
    return path


def timed(command, output=os.devnull, repeats=1) -> Timing:
    """The median of the runs, from the start of the process to its end."""
    timings = []
    for _ in range(repeats):
        peak, reported = os.pipe()
        with open(output, "wb") as file:
            started = time.perf_counter()
            wrapped = [sys.executable, "-ISc", _MEASURE, *map(str, [reported, *command])]
            subprocess.run(wrapped, stdout=file, check=True, pass_fds=[reported])
            seconds = time.perf_counter() - started
        timings.append(Timing(seconds, int(os.read(peak, 99)) // 1024))
        os.close(peak)
        os.close(reported)
    return median_high(timings)
