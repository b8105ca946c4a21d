"""The real program, stopped by signals or started twice."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from monmdp.experiments import Experiment, open_results, run

SLOW = "mine.py:Walker:pause=0.05"


@pytest.fixture
def start(here):
    started = []

    def start(*arguments, **environment):
        command = [
            sys.executable,
            "-m",
            "monmdp",
            "run",
            "--env=loop",
            "--out=out",
            "--no-report",
            *arguments,
        ]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(psutil.Popen(command, text=True, env=os.environ | environment, **pipes))
        return started[-1]

    yield start
    for process in started:
        if process.poll() is None:
            process.kill()
        process.communicate(timeout=30)


def until(condition, patience=240):
    deadline = time.monotonic() + patience
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def read_up_to(process, words):
    assert any(words in line for line in process.stderr)


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_killed_and_resumed_equals_unbroken(here, start, to_do):
    process = start(f"--agent={SLOW}", "--steps=50", "--seeds=100", "--workers=2")
    until(lambda: list(here.glob("out/runs/*/*.parquet")))
    workers = process.children(recursive=True)
    process.kill()
    assert len(workers) >= 2
    until(lambda: all(map(ended, workers)), patience=20)
    kept = len(open_results("out").cells[0].seeds)
    assert 0 < kept < 100
    assert to_do(Experiment("loop", agents=SLOW, steps=50, seeds=100), "out", workers=2) == 100 - kept
    unbroken = Experiment("loop", agents={SLOW: "mine.py:Walker"}, steps=50, seeds=100)
    assert open_results("out").frame().equals(run(unbroken, "unbroken", workers=1).frame())


@pytest.mark.parametrize(
    ("number", "agent", "steps"),
    [
        (signal.SIGINT, "q-learning", "1e12"),
        (signal.SIGTERM, "q-learning", "1e12"),
        (signal.SIGINT, "mine.py:Walker:marks=marks,pause=1e4", "1"),
        (signal.SIGTERM, "mine.py:Walker:marks=marks,pause=1e4", "1"),
    ],
)
def test_a_signal_ends_endless_runs_and_their_workers(here, start, number, agent, steps):
    process = start(f"--agent={agent}", f"--steps={steps}", "--seeds=1000000", "--workers=2")
    until(lambda: list(here.glob("marks" if "marks" in agent else "out/manifests/*.json")))
    time.sleep(0.5)
    workers = process.children(recursive=True)
    process.send_signal(number)
    _, messages = process.communicate(timeout=20)
    assert process.returncode == 128 + number
    assert messages.endswith("the same command resumes.\n")
    assert "Traceback" not in messages
    until(lambda: all(map(ended, workers)), patience=20)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_stopped_by_a_signal_it_resumes(here, start, number):
    arguments = f"--agent={SLOW}", "--steps=50", "--seeds=70", "--workers=1"
    process = start(*arguments)
    until(lambda: list(here.glob("out/runs/*/*.parquet")))
    process.send_signal(number)
    assert process.wait(timeout=20) == 128 + number
    kept = len(open_results("out").cells[0].seeds)
    assert f"{kept} already stored, {70 - kept} to do" in start(*arguments).communicate(timeout=240)[1]
    assert list(open_results("out").cells[0].seeds) == list(range(70))


def test_ctrl_c_does_not_wait_for_the_compiler(here, start):
    process = start("--agent=q-learning", NUMBA_CACHE_DIR=str(here / "cache"))
    read_up_to(process, "Compiling")
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=20) == ("", "")
    assert process.returncode == -signal.SIGINT


def test_two_starts_into_one_folder_give_each_run_once(here, start):
    both = [start(f"--agent={SLOW}", "--steps=50", f"--seeds={seeds}", "--workers=1") for seeds in (30, 41)]
    assert [process.wait(timeout=240) for process in both] == [0, 0]
    unbroken = Experiment("loop", agents={SLOW: "mine.py:Walker"}, steps=50, seeds=41)
    assert open_results("out").frame().equals(run(unbroken, "unbroken", workers=1).frame())


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_pinned_to_one_cpu_it_uses_one_worker(start):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        process = start("--agent=q-learning", "--steps=10")
    finally:
        os.sched_setaffinity(0, allowed)
    assert "30 to do on 1 worker." in process.communicate(timeout=240)[1]
