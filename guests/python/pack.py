"""Packs a directory as two files, which installers of packages will neither skip nor compile.

Usage: pack.py DIRECTORY NAME. `NAME.index` has a line for each entry: its size or `-` for a directory, a space, and its
path. `NAME.data` has the files' bytes in that order.
"""

import sys
from pathlib import Path

root, name = Path(sys.argv[1]), sys.argv[2]
with open(f"{name}.index", "w", encoding="utf-8") as index, open(f"{name}.data", "wb") as data:
    for path in sorted(root.rglob("*")):
        print("-" if path.is_dir() else data.write(path.read_bytes()), path.relative_to(root), file=index)
