"""Everyday work on files, trees, text and data. JavaScript has the same functions: see `tellin docs sandbox-utils`.

Text is UTF-8, and a byte order mark is dropped. An error's message is `function: path: cause`.
"""

import contextlib
import fnmatch
import io
import json
import os
import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

__all__ = [
    "append_text", "chunk", "copy_file", "copy_tree", "csv_to_json", "diff", "file_exists", "file_size", "find", "grep",
    "group_by", "head", "json_to_csv", "list_files", "read_json", "read_lines", "read_text", "remove_file",
    "remove_tree", "sed", "tail", "tree", "unique", "walk", "wc", "write_json", "write_lines", "write_text",
]  # fmt: skip

Path = str | os.PathLike[str]
Key = str | int | Callable[[Any], Any]


@contextlib.contextmanager
def _naming(operation: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        named = type(error)(f"{operation}: {error.filename or os.fspath(path)}: {error.strerror or error}")
        named.errno = error.errno
        raise named from None
    except UnicodeDecodeError:
        raise ValueError(f"{operation}: {os.fspath(path)}: not UTF-8 text; convert it with iconv") from None
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{operation}: {os.fspath(path)}: {error}") from None


def _read(operation: str, path: Path) -> str:
    with _naming(operation, path), open(path, "rb") as file:
        return file.read().decode().removeprefix("\ufeff")


def _write(operation: str, path: Path, text: str, mode: str = "wb") -> None:
    with _naming(operation, path):
        if not isinstance(text, str):
            raise TypeError("expected a string")
        data = text.encode()
        with open(path, mode) as file:
            file.write(data)


def _whole_lines(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()


def _lines(text: str) -> list[str]:
    return [line.rstrip("\r\n") for line in _whole_lines(text)]


def _parse(operation: str, path: Path) -> Any:
    def refuse(name: str) -> None:
        raise ValueError(f"invalid JSON: {name} is not a value")

    text = _read(operation, path)
    with _naming(operation, path):
        try:
            return json.loads(text, parse_constant=refuse)
        except json.JSONDecodeError as error:
            raise ValueError(f"invalid JSON: {error}") from None


def _count(operation: str, count: int, least: int) -> int:
    if not isinstance(count, int) or count < least:
        raise ValueError(f"{operation}: expected a whole number of at least {least}, not {count}")
    return count


def read_text(path: Path) -> str:
    """The file's text, with its line ends as they are."""
    return _read("read_text", path)


def write_text(path: Path, text: str) -> None:
    """Creates or replaces the file."""
    _write("write_text", path, text)


def append_text(path: Path, text: str) -> None:
    """Adds to the end of the file, which need not exist."""
    _write("append_text", path, text, "ab")


def read_lines(path: Path) -> list[str]:
    """The file's lines, without their ends."""
    return _lines(_read("read_lines", path))


def write_lines(path: Path, lines: Iterable[object]) -> None:
    """Writes each item, and a newline after it."""
    if isinstance(lines, str):
        raise TypeError(f"write_lines: {os.fspath(path)}: expected a list of lines, not a string")
    _write("write_lines", path, "".join(f"{line}\n" for line in lines))


def read_json(path: Path) -> Any:
    """The value that the file holds."""
    return _parse("read_json", path)


def write_json(path: Path, value: Any, indent: int | None = 2) -> None:
    """Writes the value and a newline. If it is not JSON, the file is left as it was."""
    with _naming("write_json", path):
        separators = None if indent else (",", ":")
        text = json.dumps(value, indent=indent or None, separators=separators, ensure_ascii=False, allow_nan=False)
    _write("write_json", path, text + "\n")


def file_exists(path: Path) -> bool:
    """Whether the path leads to anything, a directory included."""
    return os.path.exists(path)


def file_size(path: Path) -> int:
    """In bytes."""
    with _naming("file_size", path):
        return os.path.getsize(path)


def _copy(operation: str, source: Path, target: Path) -> None:
    import shutil

    with _naming(operation, source):
        if os.path.exists(target) and os.path.samefile(source, target):
            raise ValueError("cannot be copied onto itself")
        shutil.copyfile(source, target)
        shutil.copymode(source, target)


def copy_file(source: Path, target: Path) -> None:
    """Copies the bytes and the mode."""
    _copy("copy_file", source, target)


def remove_file(path: Path) -> None:
    """Removes a file or a link."""
    with _naming("remove_file", path):
        os.unlink(path)


def _entries(operation: str, path: Path, depth: int | None = None) -> list[tuple[str, bool]]:
    """Relative paths, depth first and in order, each with whether it is a directory. No link is followed."""

    def children(parent: str) -> list[tuple[str, bool]]:
        with _naming(operation, path), os.scandir(os.path.join(path, parent) if parent else path) as scan:
            found = [(os.path.join(parent, entry.name), entry.is_dir(follow_symlinks=False)) for entry in scan]
        return sorted(found, reverse=True)

    entries, pending = [], children("")
    while pending:
        name, is_directory = pending.pop()
        entries.append((name, is_directory))
        if is_directory and (depth is None or name.count("/") + 1 < depth):
            pending += children(name)
    return entries


def list_files(path: Path = ".", recursive: bool = False) -> list[str]:
    """All but the directories, relative to `path`."""
    return [name for name, is_directory in _entries("list_files", path, None if recursive else 1) if not is_directory]


def walk(path: Path = ".") -> list[str]:
    """The paths of everything under `path`, each directory before what it holds."""
    return [os.path.join(path, name) for name, _ in _entries("walk", path)]


def find(pattern: str, path: Path = ".") -> list[str]:
    """The paths under `path` whose last names match the glob. Each `/` in it takes in one more name."""
    parts = pattern.removeprefix("**/").split("/")
    if "**" in parts:
        raise ValueError(f"find: {pattern}: ** may only come first")

    def matches(names: list[str]) -> bool:
        return len(names) >= len(parts) and all(map(fnmatch.fnmatchcase, names[-len(parts) :], parts))

    return [os.path.join(path, name) for name, _ in _entries("find", path) if matches(name.split("/"))]


def tree(path: Path = ".", max_depth: int | None = None) -> str:
    """A drawing of the directory."""
    entries = _entries("tree", path, None if max_depth is None else _count("tree", max_depth, 1))
    last = {os.path.dirname(name): name for name, _ in entries}
    margins, lines = {"": ""}, [os.fspath(path)]
    for name, is_directory in entries:
        parent, base = os.path.split(name)
        branch, stem = ("└── ", "    ") if last[parent] == name else ("├── ", "│   ")
        margins[name] = margins[parent] + stem
        lines.append(margins[parent] + branch + base + ("/" if is_directory else ""))
    return "\n".join(lines)


def copy_tree(source: Path, target: Path) -> None:
    """Copies what `source` holds into `target`, which is made if need be. Links stay links."""
    entries = _entries("copy_tree", source)
    with _naming("copy_tree", target):
        os.makedirs(target, exist_ok=True)
    for name, is_directory in entries:
        old, new = os.path.join(source, name), os.path.join(target, name)
        if not is_directory and not os.path.islink(old):
            _copy("copy_tree", old, new)
            continue
        with _naming("copy_tree", new):
            if is_directory:
                os.makedirs(new, exist_ok=True)
            elif not os.path.islink(new) or os.readlink(new) != os.readlink(old):
                os.symlink(os.readlink(old), new)


def remove_tree(path: Path) -> None:
    """Removes the directory and all that it holds. No link is followed."""
    if os.path.islink(os.fspath(path).rstrip("/")):
        raise ValueError(f"remove_tree: {os.fspath(path)}: is a link; use remove_file")
    # Such a path could be emptied, but not removed.
    if os.path.basename(os.fspath(path).rstrip("/")) in (".", ".."):
        raise ValueError(f"remove_tree: {os.fspath(path)}: ends in . or ..; give the directory's own name")
    entries = _entries("remove_tree", path)
    with _naming("remove_tree", path):
        for name, is_directory in reversed(entries):
            (os.rmdir if is_directory else os.unlink)(os.path.join(path, name))
        os.rmdir(path)


def _compile(operation: str, pattern: str | re.Pattern[str], flags: int) -> re.Pattern[str]:
    try:
        return re.compile(pattern, flags) if isinstance(pattern, str) else re.compile(pattern.pattern, pattern.flags | flags)
    except re.error as error:
        raise ValueError(f"{operation}: {pattern}: invalid pattern: {error}") from None


def grep(
    pattern: str | re.Pattern[str], files: Path | Iterable[Path], ignore_case: bool = False
) -> list[tuple[str, int, str]]:
    """The path, number and text of each line in which the regular expression is found."""
    search = _compile("grep", pattern, re.IGNORECASE if ignore_case else 0).search
    return [
        (os.fspath(path), number, line)
        for path in ([files] if isinstance(files, str | os.PathLike) else files)
        for number, line in enumerate(_lines(_read("grep", path)), 1)
        if search(line)
    ]


def sed(pattern: str | re.Pattern[str], replacement: str, text: str) -> str:
    r"""The text with every match replaced. `^` and `$` match on each line, and `\1` is the first group."""
    try:
        return _compile("sed", pattern, re.MULTILINE).sub(replacement, text)
    except re.error as error:
        raise ValueError(f"sed: {replacement}: invalid replacement: {error}") from None


def head(path: Path, lines: int = 10) -> str:
    """The first lines, as text."""
    return "".join(_whole_lines(_read("head", path))[: _count("head", lines, 0)])


def tail(path: Path, lines: int = 10) -> str:
    """The last lines, as text."""
    whole = _whole_lines(_read("tail", path))
    return "".join(whole[max(len(whole) - _count("tail", lines, 0), 0) :])


def wc(path: Path) -> dict[str, int]:
    """The counts of `lines`, `words`, `chars` and `bytes`. A last line counts even with no newline."""
    text = _read("wc", path)
    return {"lines": len(_whole_lines(text)), "words": len(text.split()), "chars": len(text), "bytes": file_size(path)}


def diff(old: Path, new: Path, context: int = 3) -> str:
    """The unified diff of two files, which is empty if they are the same."""
    import subprocess

    paths = [os.fspath(old), os.fspath(new)]
    for path in paths:
        _read("diff", path)
    options = [f"-U{_count('diff', context, 0)}", *(f"--label={path}" for path in paths)]
    done = subprocess.run(["/usr/bin/diff", "-a", *options, *map(os.path.abspath, paths)], stdout=subprocess.PIPE)
    if done.returncode > 1:
        raise OSError(f"diff: {paths[0]}: the diff command ended with status {done.returncode}")
    return done.stdout.decode()


def _key_function(key: Key | None) -> Callable[[Any], Any]:
    return (lambda item: item[key]) if isinstance(key, str | int) else key or (lambda item: item)


def group_by(items: Iterable[Any], key: Key) -> dict[Any, list[Any]]:
    """The items by their keys. `key` is a function, or the name or index of a field."""
    groups: dict[Any, list[Any]] = {}
    key_of = _key_function(key)
    for item in items:
        groups.setdefault(key_of(item), []).append(item)
    return groups


def _identity(value: Any) -> Hashable:
    if isinstance(value, dict):
        return dict, frozenset((name, _identity(item)) for name, item in value.items())
    return (list, tuple(map(_identity, value))) if isinstance(value, list) else (isinstance(value, bool), value)


def unique(items: Iterable[Any], key: Key | None = None) -> list[Any]:
    """The first item with each key, in order. Lists and dictionaries are compared by what they hold."""
    key_of = _key_function(key)
    return [group[0] for group in group_by(items, lambda item: _identity(key_of(item))).values()]


def chunk(items: Iterable[Any], size: int) -> list[list[Any]]:
    """The items in lists of `size`. The last may be shorter."""
    whole = list(items)
    return [whole[start : start + size] for start in range(0, len(whole), _count("chunk", size, 1))]


def _records(text: str, delimiter: str | None) -> list[dict[str, str]]:
    import csv

    hint = re.match(r"sep=(.)(?=[\r\n])", text)
    text = text[hint.end() :] if hint else text
    first = re.split(r"[\r\n]", re.sub(r'"[^"]*"', "", text).lstrip("\r\n "), maxsplit=1)[0]
    delimiter = delimiter or (hint[1] if hint else max(",;\t", key=first.count))
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
    try:
        rows = [(reader.line_num, row) for row in reader if "".join(row).strip() or (row == [""])]
    except csv.Error:
        raise ValueError(f"line {reader.line_num}: a quote is out of place or never closed") from None
    names = [name.strip() for name in rows[0][1]] if rows else []
    for index, name in enumerate(names):
        if name and names.index(name) < index:
            raise ValueError(f"line {rows[0][0]}: two columns are named '{name}'")
    for number, row in rows[1:]:
        if len(row) < len(names) and any(names[len(row) :]) or any(row[len(names) :]):
            raise ValueError(f"line {number}: it has {len(row)} fields, but the header on line {rows[0][0]} has {len(names)}")
        for index, (name, value) in enumerate(zip(names, row, strict=False)):
            if value and not name:
                raise ValueError(f"line {number}: column {index + 1} has no name in the header on line {rows[0][0]}")
    return [{name: value for name, value in zip(names, row, strict=False) if name} for _, row in rows[1:]]


def csv_to_json(source: Path, output: Path | None = None, delimiter: str | None = None) -> str:
    """JSON text with an object for each row of a CSV file, or of CSV text. Every value stays a string."""
    is_text = isinstance(source, str) and "\n" in source and not os.path.exists(source)
    text = str(source).removeprefix("\ufeff") if is_text else _read("csv_to_json", source)
    with _naming("csv_to_json", "the text" if is_text else source):
        result = json.dumps(_records(text, delimiter), indent=2, ensure_ascii=False) + "\n"
    if output is not None:
        _write("csv_to_json", output, result)
    return result


def json_to_csv(
    source: Path | list[dict[str, Any]], output: Path | None = None, delimiter: str = ",", escape_formulas: bool = True
) -> str:
    """CSV text for a list of objects, or for a JSON file that holds one. Text that a spreadsheet would run gets a `'`."""
    is_path = isinstance(source, str | os.PathLike)
    rows = _parse("json_to_csv", source) if isinstance(source, str | os.PathLike) else source
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ValueError(f"json_to_csv: {source if is_path else 'the rows'}: expected a list of objects")

    def field(value: Any) -> str:
        if not isinstance(value, str):
            value = "" if value is None else json.dumps(value, separators=(",", ":"), ensure_ascii=False)
        elif escape_formulas and re.match(r"[=+\-@\t\r]", value) and not re.fullmatch(r"[+-][\d.,]*(e[+-]?\d+)?%?", value):
            value = "'" + value
        is_plain = not re.search(r'["\r\n]', value) and delimiter not in value
        return str(value if is_plain else '"' + value.replace('"', '""') + '"')

    names = list(dict.fromkeys(name for row in rows for name in row))
    table = [names, *([row.get(name) for name in names] for row in rows)] if names else []
    result = "".join((delimiter.join(map(field, line)) or '""') + "\n" for line in table)
    if output is not None:
        _write("json_to_csv", output, result)
    return result
