import re
from pathlib import Path

import pytest

from tellin import Sandbox


@pytest.fixture
def box():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def project(tmp_path):
    path = tmp_path / "project"
    path.mkdir()
    (path / "add.sh").write_text("echo $(($1 - $2))\n")
    (path / "test.sh").write_text('[ "$(bash add.sh 2 3)" = 5 ] && echo passed\n')
    (path / ".env").write_text("KEY=hunter2\n")
    return path


@pytest.fixture
def examples():
    return lambda page: re.findall(r"```python\n(.*?)```", (Path(__file__).parents[3] / page).read_text(), re.S)
