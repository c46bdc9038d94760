"""pip is part of this standard library, so a virtual environment needs only the commands that start it."""

import os
import sys

import _tellin

_SCRIPT = """#!{python}
import sys
from pip._internal.cli.main import main
sys.exit(main())
"""


def version() -> str:
    import pip

    return str(pip.__version__)


def bootstrap(*, root: str | None = None, **_satisfied: object) -> None:
    if root:
        raise NotImplementedError(_tellin.unsupported("python3: ensurepip's root is not supported"))
    if sys.prefix == sys.base_prefix:
        return
    for name in ("pip", "pip3", "pip3.13"):
        path = os.path.join(sys.prefix, "bin", name)
        with open(path, "w", encoding="utf-8") as script:
            script.write(_SCRIPT.format(python=sys.executable))
        os.chmod(path, 0o755)
