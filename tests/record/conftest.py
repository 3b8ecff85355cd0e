from collections.abc import Callable
from pathlib import Path

import pytest

from tests.record.support import ADD


@pytest.fixture
def add(build_host: Callable[..., Path], tmp_path: Path) -> list[str]:
    """A command that adds 3 to 0, 1, 2, 3, with the kernel in `tmp_path`/add.cl."""
    (tmp_path / "add.cl").write_text(ADD)
    return [str(build_host("run_kernel")), "add.cl", "add", "4", "auto", "ints:4", "int:3"]


@pytest.fixture(params=["usual", "cuda"])
def loader(request: pytest.FixtureRequest) -> Path | None:
    return request.getfixturevalue("cuda_loader") if request.param == "cuda" else None
