"""What the benchmarks share: their arguments, their training runs, and their tables."""

import argparse
import json
import platform
import re
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

from newstag.dataset import Dataset
from newstag.evaluation.evaluator import predict
from newstag.evaluation.markdown import markdown_table
from newstag.runs.workers import allowed_cores
from newstag.tagger import Tagger
from recipes.corpus import read


def arguments(description: str, **more: dict) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the data folder (see docs/results.md)")
    parser.add_argument("--work", type=Path, default=Path("build"), help="for models and feeds")
    for name, options in more.items():
        parser.add_argument(f"--{name}", **options)
    parsed = parser.parse_args()
    parsed.work.mkdir(parents=True, exist_ok=True)
    return parsed


@cache
def dataset(data: Path, name: str) -> Dataset:
    return Dataset.of(read(data, name))


def score(model, data: Dataset):
    """On every row: a benchmark leaves none out, whatever its language."""
    return predict(Tagger(model), data, jobs=1)


def remembered(work: Path, name: str, measure: Callable[[], dict]) -> dict:
    """Long experiments go on where they stopped. Delete the work folder to measure afresh."""
    path = work / "results" / f"{name}.json"
    if not path.exists():
        result = measure()
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(result))
    return json.loads(path.read_text())


def cpu_seconds(action: Callable[[], object]) -> float:
    started = time.process_time()
    action()
    return time.process_time() - started


def points(share: float) -> str:
    return f"{100 * share:.1f}"


def show(title: str, headings: list, rows: list) -> None:
    table = markdown_table(list(map(str, headings)), [map(str, row) for row in rows])
    print(f"\n### {title}\n\n{table}", flush=True)


def machine() -> str:
    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{name[1] if name else platform.processor()}, {allowed_cores()} cores"
