"""Snapshots are taken at the launch's own place among the program's commands, with no deadlock."""

import pytest

from lanescope.record import Exited, LaunchHeld, Recording
from tests.record.support import record_feature, record_in, run_plainly


def bumps(first, count):
    return [
        ([n + i for i in range(4)], [n + i + 1 for i in range(4)])
        for n in range(first, first + count)
    ]


@pytest.mark.parametrize(
    ("case", "changes"),
    [
        ("user-event", bumps(100, 2)),
        ("out-of-order", bumps(100, 2)),
        ("overwritten", bumps(100, 1)),
        ("exit", bumps(100, 1)),
        ("callback", bumps(100, 2)),
        ("fork", [([0] * 4, [1] * 4)] * 2),
    ],
)
def test_the_program_and_the_capture_agree(case, changes, build_host, loader, tmp_path):
    host = build_host("ordering", loader)
    recorded = record_in(tmp_path, host, case)
    assert recorded.exit.status == 0
    assert recorded.output == run_plainly(tmp_path, host, case)
    assert recorded.changes() == changes


def test_threads_with_contexts_of_their_own(build_host, loader, tmp_path):
    recorded = record_in(tmp_path, build_host("ordering", loader), "threads")
    assert recorded.output.split() == ["10", "20", "30", "40"]
    assert sorted(recorded.changes()) == [([n], [n + 1]) for n in range(40)]
    for launch, ([before], _) in zip(recorded.launches, recorded.changes(), strict=True):
        assert launch.earlier_in_program == before % 10
        assert (launch.global_size, launch.local_size) == ((1,), (1,))


def test_threads_that_share_a_queue_and_a_buffer(build_host, tmp_path):
    recorded = record_in(tmp_path, build_host("ordering"), "one-queue")
    assert sorted(recorded.changes()) == [([n] * 4, [n + 1] * 4) for n in range(20)]


def test_a_launch_behind_a_user_event_is_held_before_it_runs(build_host, tmp_path):
    with Recording([build_host("ordering"), "user-event"], tmp_path, hold=True) as recording:
        for index in (0, 1):
            assert recording.wait() == LaunchHeld(index)
            launch = recording.capture.launch(index)
            assert not launch.finished
            assert recording.capture.read(launch.memory[0].before)[0] == 100 + index
        assert recording.wait() == Exited(0, None)


def test_a_kernel_that_waits_for_the_host_still_ends(tmp_path):
    assert record_feature(tmp_path, "waits_for_host").changes() == [([0], [2])]


def test_a_launch_that_the_program_cancels_says_so(build_host, tmp_path):
    host = build_host("ordering")
    if run_plainly(tmp_path, "sh", "-c", 'timeout 60 "$0" cancelled; true', host) != "1\n1 1 1 1\n":
        pytest.skip("this driver does not go on after a cancelled launch")
    recorded = record_in(tmp_path, host, "cancelled")
    assert recorded.output == "1\n1 1 1 1\n"
    cancelled, later = recorded.launches
    assert "the program has cancelled it" in cancelled.unsupported
    assert cancelled.error == "CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST"
    assert not cancelled.finished
    assert recorded.values(later.memory[0].after) == [1] * 4


@pytest.mark.parametrize("case", ["user-event", "out-of-order", "callback", "refused"])
def test_inputs_alone_are_the_same_inputs(case, build_host, tmp_path):
    def inputs(recorded):
        return [recorded.values(launch.memory[0].before) for launch in recorded.launches]

    whole = record_in(tmp_path, build_host("ordering"), case)
    expected = inputs(whole)
    alone = record_in(tmp_path, build_host("ordering"), case, keeps_outputs=lambda _: False)
    assert (alone.exit.status, alone.output, inputs(alone)) == (0, whole.output, expected)
    assert not any(launch.finished for launch in alone.launches)


def test_a_launch_that_the_driver_refuses_says_so(build_host, tmp_path):
    recorded = record_in(tmp_path, build_host("ordering"), "refused")
    assert recorded.output == "1\n1 1 1 1\n"
    refused, accepted = recorded.launches
    assert refused.error.startswith("CL_INVALID_WORK_")
    assert refused.error in refused.unsupported
    assert not refused.finished
    assert accepted.finished
