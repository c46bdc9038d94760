"""The `tellin` command."""

import os
import signal
import sys

from . import _native
from ._options import GUESTS


def main() -> None:
    # Python's own handler would wait for the script to end.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if GUESTS:
        os.environ.setdefault("TELLIN_GUESTS", GUESTS)
    sys.exit(_native.main(["tellin", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
