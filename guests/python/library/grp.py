"""The groups in /etc/group."""

from collections import namedtuple

from _sandbox.accounts import rows as _rows

struct_group = namedtuple("struct_group", "gr_name gr_passwd gr_gid gr_mem")


def getgrall() -> list[struct_group]:
    return [struct_group(row[0], row[1], int(row[2]), row[3].replace(",", " ").split()) for row in _rows("/etc/group")]


def getgrgid(id: int) -> struct_group:
    for group in getgrall():
        if group.gr_gid == id:
            return group
    raise KeyError(f"getgrgid(): gid not found: {id}")


def getgrnam(name: str) -> struct_group:
    for group in getgrall():
        if group.gr_name == name:
            return group
    raise KeyError(f"getgrnam(): name not found: {name!r}")
