"""The tables behind `pwd` and `grp`."""


def rows(path: str) -> list[list[str]]:
    with open(path, encoding="utf-8", errors="surrogateescape") as table:
        return [line.rstrip("\n").split(":") for line in table if ":" in line]
