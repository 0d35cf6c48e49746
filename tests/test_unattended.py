"""What cron needs: whole outputs, resumable folders, and clean ends."""

import fcntl
import gzip
import json
import os
import resource
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import COMMAND, FEED, LABELLED, OTHER, PURCHASE, RAISE, lines, read_lines


def summary():
    return json.loads(Path("run.json").read_text())


def statuses():
    return {Path(file["input"]).name: file["status"] for file in summary()["files"]}


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return bool(state.stdout.strip()) and not state.stdout.startswith("Z")


@pytest.fixture
def busy(cli):
    """A run with two workers, which is fed for as long as the test likes."""
    started = []

    def start(*arguments):
        pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
        run = subprocess.Popen(
            [*COMMAND, "tag", "-m", "rnn-plus", "--jobs", "2", *arguments], **pipes
        )
        started.append(run)

        def workers():
            run.stdin.write(LABELLED.read_bytes())
            pids = subprocess.run(["pgrep", "-P", str(run.pid)], capture_output=True).stdout.split()
            return len(pids) == 2 and list(map(int, pids))

        return run, wait_for(workers)

    yield start
    for run in started:
        run.kill()


@pytest.fixture
def inbox(cli):
    Path("inbox/sub").mkdir(parents=True)
    Path("inbox/a.jsonl").write_bytes(lines(RAISE))
    Path("inbox/a.csv").write_text(f"title\n{PURCHASE}\n")
    Path("inbox/sub/a.jsonl").write_bytes(lines(OTHER))
    for ignored in (".hidden.jsonl", "b.jsonl.part", "c.tmp", "logo.png"):
        Path("inbox", ignored).write_text("junk")
    return lambda *more: cli(
        "tag", "inbox", "-o", "inbox/out/", "-m", "fast", "--summary", "run.json", *more
    )


def outputs(folder="inbox/out"):
    paths = (p for p in Path(folder).rglob("*") if p.is_file() and ".newstag" not in p.parts)
    return {
        str(p.relative_to(folder)): read_lines(p.read_bytes())[0]["newstag"]["label"] for p in paths
    }


def test_workers_change_nothing(cli):
    Path("big.jsonl").write_bytes((LABELLED.read_bytes() + b"broken\n") * 40)
    alone, shared = (cli("tag", "big.jsonl", "-m", "rnn-plus", "--jobs", n) for n in (1, 3))
    assert len(alone.records) == 301 * 40 and alone == shared


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_is_quiet_and_leaves_the_old_output_and_no_worker(busy, stop):
    Path("out.jsonl").write_text("yesterday")
    run, workers = busy("-o", "out.jsonl", "--summary", "run.json")
    run.send_signal(stop)
    assert run.wait(60) != 0 and run.stderr.read() == b""
    wait_for(lambda: not any(map(is_running, workers)))
    assert Path("out.jsonl").read_text() == "yesterday"
    if stop != signal.SIGKILL:
        assert (
            sorted(os.listdir()) == ["out.jsonl", "run.json"] and stop.name in summary()["message"]
        )


def test_a_dead_worker_fails_the_run(busy):
    run, workers = busy("-o", "out.jsonl")
    os.kill(workers[0], signal.SIGKILL)
    _, complaint = run.communicate(LABELLED.read_bytes() * 30, timeout=60)
    assert run.returncode == 1 and b"worker process died" in complaint and not os.listdir()


def test_head_ends_the_run_quietly(cli):
    Path("big.jsonl").write_bytes(LABELLED.read_bytes() * 50)
    run = subprocess.Popen([*COMMAND, "tag", "big.jsonl", "-m", "fast"], stdout=-1, stderr=-1)
    assert b"newstag" in run.stdout.readline()
    run.stdout.close()
    assert (run.wait(60), run.stderr.read()) == (128 + signal.SIGPIPE, b"")


@pytest.mark.parametrize(
    ("format_", "header", "row"),
    [("jsonl", b"", lines(RAISE)), ("csv", b"title\n", RAISE.encode() + b"\n")],
)
def test_a_slow_pipe_gets_each_result_before_the_next_story(format_, header, row):
    with subprocess.Popen(
        [*COMMAND, "tag", "--format", format_], stdin=-1, stdout=-1, bufsize=0
    ) as run:
        for data in (header + row, row, row):
            run.stdin.write(data)
            assert select.select([run.stdout], [], [], 60)[0]
            assert b"fundraising" in run.stdout.readline()


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.jsonl.gz"])
def test_a_full_disk_leaves_the_old_output(cli, name):
    Path(name).write_text("yesterday")
    done = cli(
        "tag",
        LABELLED,
        "-m",
        "fast",
        "-o",
        name,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
    )
    assert done.failed_with(f"Cannot write {name}")
    assert os.listdir() == [name] and Path(name).read_text() == "yesterday"


@pytest.mark.parametrize("option", ["-o", "--summary"])
def test_no_output_replaces_an_input(cli, option):
    Path("in").mkdir()
    Path("in/a.jsonl").write_bytes(lines(RAISE))
    Path("link.jsonl").symlink_to("in/a.jsonl")
    for source in ("in/a.jsonl", "link.jsonl"):
        assert cli("tag", source, option, "in/a.jsonl").failed_with("also an input", 2)
    assert cli("tag", "in", option, "in/a.jsonl").status == 2
    assert cli("tag", "in", "-o", "in/").status == 2
    assert Path("in/a.jsonl").read_bytes() == lines(RAISE)


def test_a_summary_on_standard_error_adds_to_the_log(cli):
    Path("log").write_text("yesterday\n")
    with open("log", "ab") as log:
        subprocess.run(
            [*COMMAND, "tag", FEED, "-m", "fast", "--summary", "/dev/stderr"], stdout=-1, stderr=log
        )
    assert Path("log").read_text().startswith('yesterday\n{"status":"ok"')


def test_gz_compresses_and_permissions_stay(cli):
    Path("out.jsonl.gz").touch(0o600)
    cli("tag", FEED, "-o", "out.jsonl.gz")
    assert gzip.decompress(Path("out.jsonl.gz").read_bytes()) == cli("tag", FEED).stdout
    assert Path("out.jsonl.gz").stat().st_mode & 0o777 == 0o600


def test_a_folder_is_tagged_once_and_again_only_when_something_changes(inbox):
    assert inbox().status == 0
    assert outputs() == {
        "a.jsonl": "fundraising",
        "a.csv.jsonl": "m_and_a",
        "sub/a.jsonl": "general",
    }
    Path("inbox/a.jsonl").touch()
    Path("inbox/a.csv").write_text(f"title\n{OTHER}\n")
    inbox()
    assert statuses() == {"a.jsonl": "skipped", "a.csv": "done"}
    assert inbox("--min-records", "1").failed_with("--min-records")
    Path("inbox/out/a.csv.jsonl").unlink()
    assert inbox().status == 0 and outputs()["a.csv.jsonl"] == "general"
    inbox("--min-confidence", "0.5")
    assert set(statuses().values()) == {"done"}


def test_a_bad_file_does_not_stop_the_others(inbox):
    Path("inbox/0.json").write_text('{"error": "Quota spent"}')
    assert inbox().failed_with("Quota spent")
    assert len(outputs()) == 3 and statuses()["0.json"] == summary()["status"] == "failed"


def test_a_file_that_another_run_holds_is_left_to_it(inbox):
    inbox()
    Path("inbox/a.csv").write_text(f"title\n{OTHER}\n")
    with open("inbox/out/.newstag/a.csv.jsonl") as note:
        fcntl.flock(note, fcntl.LOCK_EX)
        assert inbox().status == 0 and statuses()["a.csv"] == "busy"
    assert outputs()["a.csv.jsonl"] == "m_and_a"


def test_a_killed_folder_run_resumes(inbox):
    Path("inbox/big.jsonl").write_bytes(LABELLED.read_bytes() * 300)
    with subprocess.Popen(
        [*COMMAND, "tag", "inbox", "-o", "inbox/out/", "-m", "fast", "--jobs", "1"]
    ) as run:
        wait_for(
            lambda: (
                Path("inbox/out/.newstag/big.jsonl").exists()
                and list(Path("inbox/out").glob(".*.tmp"))
            )
        )
        run.kill()
    assert inbox().status == 0 and len(outputs()) == 4
    assert (statuses()["a.csv"], statuses()["big.jsonl"]) == ("skipped", "done")


def test_two_inputs_never_share_an_output(cli):
    Path("out").mkdir()
    Path("out/mine.jsonl").write_bytes(lines({"newstag": {"label": "the user's"}}))
    for path, story in (("x/a.jsonl", RAISE), ("y/a.jsonl", PURCHASE), ("z/mine.jsonl", OTHER)):
        Path(path).parent.mkdir()
        Path(path).write_bytes(lines(story))
        assert cli("tag", path[0], "-o", "out/", "-m", "fast").status == 0
    assert sorted(outputs("out").values()) == ["fundraising", "general", "m_and_a", "the user's"]


def test_the_summary_adds_up(cli):
    records = lines(RAISE, OTHER, {}, "Банк покупает конкурента") + b"{\n"
    assert cli("tag", "--only", "fundraising", "--summary", "run.json", stdin=records).status == 3
    (file,) = summary()["files"]
    assert file["labels"] == {"fundraising": 1, "general": 1}
    assert file["errors"] == {"no_text": 1, "not_english": 1, "malformed": 1}
    assert (file["records"], file["written"], summary()["status"]) == (5, 4, "partial")
