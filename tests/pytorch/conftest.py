"""Starts the ranks of the tests' jobs."""

import os
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"
TIME_LIMIT_SECONDS = 240


@dataclass
class Ended:
    status: int
    output: str


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def environment(**settings):
    loopback = {
        "MASTER_ADDR": "127.0.0.1",
        "GLOO_SOCKET_IFNAME": "lo",
        "COPSE_OFI_INTERFACE": "lo",
    }
    return os.environ | loopback | {"OMP_NUM_THREADS": "1"} | settings


@pytest.fixture
def launch(tmp_path):
    """Runs a program's ranks with no launcher, so that none is killed when another ends."""

    def run(program, *arguments, ranks=2, **settings):
        job = environment(
            MASTER_PORT=str(free_port()), WORLD_SIZE=str(ranks), **settings
        )
        logs = [tmp_path / f"rank{rank}.log" for rank in range(ranks)]
        processes = []
        try:
            for rank, log in enumerate(logs):
                with log.open("w") as output:
                    processes.append(
                        subprocess.Popen(
                            [sys.executable, PROGRAMS / program, *arguments],
                            env=job | {"RANK": str(rank)},
                            cwd=tmp_path,
                            stdout=output,
                            stderr=subprocess.STDOUT,
                        )
                    )
            statuses = [process.wait(TIME_LIMIT_SECONDS) for process in processes]
        finally:
            for process, log in zip(processes, logs):
                process.kill()
                process.wait()
                print(log.name, log.read_text(), sep=":\n")
        return [Ended(status, log.read_text()) for status, log in zip(statuses, logs)]

    return run


@pytest.fixture
def succeed(launch):
    """As launch, for a program whose ranks must all reach their last line, with no complaint."""

    def run(program, *arguments, **settings):
        ranks = launch(program, *arguments, **settings)
        for rank in ranks:
            assert rank.status == 0
            assert "passed" in rank.output
            assert "has died" not in rank.output
        return ranks

    return run


@pytest.fixture
def torchrun(tmp_path):
    def run(program, *arguments, **settings):
        command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
        command += ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
        # At the time limit, the launcher gets a signal on which it ends its ranks.
        ended = subprocess.run(
            [
                "timeout",
                str(TIME_LIMIT_SECONDS),
                *command,
                PROGRAMS / program,
                *arguments,
            ],
            env=environment(**settings),
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        print(ended.stdout)
        return Ended(ended.returncode, ended.stdout)

    return run
