"""The build back end: maturin's, with the guests added. `TELLIN_PROFILE` may name another of cargo's profiles."""

import os
import subprocess
from collections.abc import Mapping
from typing import Any

import maturin
from maturin import get_requires_for_build_editable, get_requires_for_build_wheel

__all__ = ["build_editable", "build_wheel", "get_requires_for_build_editable", "get_requires_for_build_wheel"]

Settings = Mapping[str, Any] | None


def _prepare(settings: Settings) -> Settings:
    subprocess.run(["scripts/bundle-guests", "bindings/python/tellin/guests"], check=True)
    profile = os.environ.get("TELLIN_PROFILE", "release")
    return {"maturin.build-args": ["--locked", "--profile", profile], **(settings or {})}


def build_wheel(wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None) -> str:
    return str(maturin.build_wheel(wheel_directory, _prepare(config_settings), metadata_directory))


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    return str(maturin.build_editable(wheel_directory, _prepare(config_settings), metadata_directory))
