"""The PyTorch back end. Each test is a job of one of the programs, which make most of the checks."""

import importlib.metadata
import json
import signal
import subprocess
import sys

import pytest

TWO_NODES = {"ranks": 3, "COPSE_RANKS_PER_NODE": "2"}
PLACEMENTS = pytest.mark.parametrize(
    "placement", [{}, TWO_NODES], ids=["one node", "two nodes"]
)


@PLACEMENTS
def test_every_operation_and_dtype_gives_the_right_result_and_gloos(succeed, placement):
    succeed("operations.py", **placement)


def test_objects_subgroups_futures_threads_forks_and_refusals(succeed):
    succeed("features.py", **TWO_NODES)


@PLACEMENTS
def test_ddp_and_fsdp_follow_gloos_losses(succeed, placement):
    succeed("training.py", **placement)


def test_a_destroyed_group_can_be_made_again(succeed):
    succeed("lifetime.py", "again")


def test_the_same_under_torchrun_whose_store_keeps_its_keys(torchrun):
    job = torchrun("lifetime.py", "again")
    assert job.status == 0
    assert job.output.count("passed") == 2


def test_copse_serves_subgroups_of_another_back_ends_job(succeed):
    succeed("lifetime.py", "beside_gloo", ranks=3)


def test_ranks_may_be_forked_and_end_without_destroying_their_group(succeed):
    succeed("lifetime.py", "forked_ranks", ranks=1)


def test_an_exit_handler_can_wait_for_a_future(succeed):
    assert all(
        "at exit: 2.0" in rank.output for rank in succeed("lifetime.py", "exit_handler")
    )


def test_a_rank_that_misses_the_start_is_named(succeed):
    succeed("lifetime.py", "missing_at_the_start")


def test_a_bad_setting_is_an_exception(succeed):
    succeed("lifetime.py", "bad_setting", COPSE_ALLREDUCE="rnig")


def test_disagreements_and_timeouts_name_the_rank_and_allow_a_new_start(succeed):
    succeed("faults.py")


@pytest.mark.parametrize("other_waiter", ["beside_a_future", "beside_a_thread"])
def test_a_wait_that_times_out_names_the_rank_and_cancels_its_receive(
    succeed, other_waiter
):
    succeed("waits.py", other_waiter)


def test_a_timeout_of_any_length_lets_a_slow_callback_keep_its_turn(succeed):
    succeed("waits.py", "endless_timeouts")


@pytest.mark.parametrize("default_back_end", ["copse", "gloo"])
def test_errors_in_a_subgroup_tell_the_global_ranks(succeed, default_back_end):
    succeed("subgroup_errors.py", default_back_end, ranks=3)


@pytest.mark.parametrize(("way", "status"), [("killed", -signal.SIGKILL), ("exit", 3)])
def test_a_rank_that_ends_is_named_in_every_wait(launch, way, status):
    survivor, lost = launch("faults.py", way)
    assert lost.status == status
    assert survivor.status == 0
    assert "passed" in survivor.output


def test_a_profile_has_the_programs_lines_and_the_chosen_algorithm(succeed, tmp_path):
    ranks = succeed("late_rank.py", COPSE_PROFILE="run.json", COPSE_ALLREDUCE="ring")
    summary = " ".join(ranks[0].output.split())
    assert "Late: rank 1" in summary
    assert "for allreduce at step (late_rank.py:10)" in summary
    assert "allreduce ring default group" in summary
    sites = json.loads((tmp_path / "run.json").read_text())["sites"]
    assert [site["seconds"] > 0.1 for site in sites if site["op"] == "ibcast"] == [True]
    report = [sys.executable, "-m", "copse_torch", "report", tmp_path / "run.json"]
    assert "late_rank.py:10" in subprocess.check_output(report, text=True, timeout=60)


@pytest.mark.parametrize("first", ["torch", "copse_torch"])
def test_importing_either_package_is_enough_once_it_is_installed(first):
    if not importlib.metadata.entry_points(group="torch.backends", name="copse"):
        pytest.skip("the package is not installed")
    program = f"""import {first}, torch.distributed as dist
dist.init_process_group("copse", store=dist.HashStore(), rank=0, world_size=1)
dist.barrier()"""
    assert subprocess.run([sys.executable, "-c", program], timeout=60).returncode == 0
