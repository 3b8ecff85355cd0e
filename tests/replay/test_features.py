"""Each way of using OpenCL survives `record` and `replay --traced`."""

import pytest

from .support import HOSTS, assert_replays, lanescope, record, replay

FEATURES = [
    "memory sub_buffers",
    "memory sub_buffer_and_parent",
    "memory aliased_arguments",
    "memory null_buffer",
    "memory host_pointers",
    "memory mapped_buffer",
    "memory no_host_access",
    "memory constant_and_local_memory",
    "memory struct_by_value",
    "memory padded_elements",
    "memory offset_grid_without_local_size",
    "memory linked_list_in_svm",
    "memory buffer_over_svm",
    "images of_kind image1d_t",
    "images of_kind image1d_buffer_t",
    "images of_kind image1d_array_t",
    "images of_kind image2d_t",
    "images of_kind image2d_array_t",
    "images of_kind image3d_t",
    "images formats",
    "images sampler argument",
    "images sampler constant",
    "images sampler through_calls",
    "language doubles",
    "language half_storage",
    "language half_arithmetic",
    "language async_copies",
    "language kernel_calls_kernel",
    "language required_group_size",
    "language many_registers_in_groups_of_1024",
    "language sub_groups",
    "language work_group_functions",
    "language uneven_groups",
    "language generic_pointers 2.0",
    "language generic_pointers 3.0",
    "language program_scope_variables",
    "language c11_atomics",
    "programs compiled_and_linked",
    "programs cloned_kernel",
    "programs contexts_and_threads",
    "programs several_devices",
    "programs out_of_order_queue",
    "programs user_event",
]


@pytest.mark.parametrize("feature", FEATURES, ids=lambda feature: feature.replace(" ", "-"))
def test_feature(feature, tmp_path):
    script, *words = feature.split()
    capture = record(tmp_path, HOSTS / f"{script}.py", *words)
    for launch in map(capture.launch, capture.indices()):
        assert launch.finished, launch.unsupported
        assert any(memory.after != memory.before for memory in launch.memory)
    assert_replays(capture)


def test_program_scope_variables_in_a_plain_replay(tmp_path):
    capture = record(tmp_path, HOSTS / "language.py", "program_scope_variables")
    _, launches = replay(capture)
    assert [launch["status"] for launch in launches] == ["identical"] * 3


def test_program_scope_variables_need_the_earlier_launches(tmp_path):
    capture = record(tmp_path, HOSTS / "language.py", "program_scope_variables")
    (capture.path / "launches" / "0.json").unlink()
    done = lanescope("replay", "--launch", "2", capture.path)
    assert done.returncode == 2
    assert "program-scope variables, and the capture lacks 1 earlier launch" in done.stdout
