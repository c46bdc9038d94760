"""The users in /etc/passwd."""

from collections import namedtuple

from _sandbox.accounts import rows as _rows

struct_passwd = namedtuple("struct_passwd", "pw_name pw_passwd pw_uid pw_gid pw_gecos pw_dir pw_shell")


def getpwall() -> list[struct_passwd]:
    return [struct_passwd._make((*row[:2], int(row[2]), int(row[3]), *row[4:])) for row in _rows("/etc/passwd")]


def getpwuid(uid: int, /) -> struct_passwd:
    for user in getpwall():
        if user.pw_uid == uid:
            return user
    raise KeyError(f"getpwuid(): uid not found: {uid}")


def getpwnam(name: str, /) -> struct_passwd:
    for user in getpwall():
        if user.pw_name == name:
            return user
    raise KeyError(f"getpwnam(): name not found: {name!r}")
