"""The account of a run: what was read, what became of it, and the exit status that follows."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from newstag.records.blocks import NOT_ENGLISH, Problem

DONE, FAILED, SOME_BAD = 0, 1, 3


@dataclass
class Tally:
    records: int = 0
    written: int = 0
    labels: Counter[str | None] = field(default_factory=Counter)
    errors: Counter[str] = field(default_factory=Counter)
    first_fault: str | None = None

    def count_problem(self, problem: Problem, line: int) -> None:
        self.errors[problem.code] += 1
        if problem.code != NOT_ENGLISH:
            self.first_fault = self.first_fault or f"line {line}: {problem.message}"

    def add(self, other: "Tally") -> None:
        self.records += other.records
        self.written += other.written
        self.labels += other.labels
        self.errors += other.errors
        self.first_fault = self.first_fault or other.first_fault

    @property
    def faults(self) -> int:
        """Stories in other languages are normal in feeds, and are no fault."""
        return self.errors.total() - self.errors[NOT_ENGLISH]


@dataclass
class FileReport:
    input: str
    output: str | None = None
    status: str = "interrupted"  # Then done, failed, skipped (done before) or busy (another run).
    message: str | None = None
    tally: Tally = field(default_factory=Tally)

    @property
    def complaint(self) -> str | None:
        tally = self.tally
        if self.message or not tally.faults:
            return self.message and f"{self.input}: {self.message}"
        return (
            f"{self.input}: {tally.faults:,} of {tally.records:,} records could not be read. "
            f"The first is on {tally.first_fault}"
        )

    def as_json(self) -> dict[str, Any]:
        tally = self.tally
        return {
            "input": self.input,
            "output": self.output,
            "status": self.status,
            "message": self.message,
            "records": tally.records,
            "written": tally.written,
            "labels": {label: count for label, count in tally.labels.items() if label},
            "doubtful": tally.labels[None],
            "errors": dict(tally.errors),
        }


@dataclass
class RunReport:
    model: str | None = None
    files: list[FileReport] = field(default_factory=list)
    failure: str | None = None
    failure_status: int = FAILED
    started: datetime = field(default_factory=lambda: datetime.now(UTC))

    def add(self, file: FileReport) -> FileReport:
        self.files.append(file)
        return file

    @property
    def total(self) -> Tally:
        total = Tally()
        for file in self.files:
            total.add(file.tally)
        return total

    @property
    def exit_status(self) -> int:
        if self.failure or any(file.status == "failed" for file in self.files):
            return self.failure_status
        return SOME_BAD if self.total.faults else DONE

    @property
    def seconds(self) -> float:
        return (datetime.now(UTC) - self.started).total_seconds()

    def as_json(self) -> dict[str, Any]:
        status = self.exit_status
        return {
            "status": {DONE: "ok", SOME_BAD: "partial"}.get(status, "failed"),
            "exit_status": status,
            "message": self.failure,
            "model": self.model,
            "started": self.started.isoformat(timespec="seconds"),
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
            "seconds": round(self.seconds, 3),
            "records": self.total.records,
            "files": [file.as_json() for file in self.files],
        }
