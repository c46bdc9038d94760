"""pip, set up for a sandbox in which nothing native can run."""

import os
from typing import Any

import _tellin

_DEFAULTS = {
    # The cache needs mmap, and the progress bar a thread.
    "PIP_NO_CACHE_DIR": "1",
    "PIP_PROGRESS_BAR": "off",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    # Modules are compiled when they are first imported, and most never are.
    "PIP_NO_COMPILE": "0",
    # The broker already uses the host's authorities.
    "PIP_USE_DEPRECATED": "legacy-certs",
    # Most failures are denials, which do not pass.
    "PIP_RETRIES": "1",
}


def _native(name: str, example: str) -> Exception:
    from pip._internal.exceptions import InstallationError

    message = f"{name} needs native code ({example}), and only pure-Python wheels can run in the sandbox"
    _tellin.unsupported(f"pip: {message}")
    error: Exception = InstallationError(message)
    return error


def adapt_main(_module: object) -> None:
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)


def adapt_finder(module: Any) -> None:
    """Stops pip from turning to the source of a project that has wheels, but only native ones. `--no-binary` still does."""
    from pip._internal.models import search_scope
    from pip._internal.resolution.resolvelib.factory import Factory

    # It would warn that there is no TLS, which the broker has.
    search_scope.has_tls = lambda: True

    evaluate, find = module.LinkEvaluator.evaluate_link, module.PackageFinder.find_all_candidates
    check_link = Factory._fail_if_link_is_unsupported_wheel
    native_wheels: dict[str, str] = {}

    def is_native(link: Any) -> bool:
        return bool(link.is_wheel and not link.filename.endswith("-any.whl"))

    def evaluate_link(evaluator: Any, link: Any) -> Any:
        verdict = evaluate(evaluator, link)
        if verdict[0] is module.LinkType.platform_mismatch and is_native(link):
            native_wheels[evaluator.project_name] = link.filename
        return verdict

    def find_all_candidates(finder: Any, name: str) -> Any:
        candidates = find(finder, name)
        if name not in native_wheels:
            return candidates
        wheels = [candidate for candidate in candidates if candidate.link.is_wheel]
        if not wheels:
            raise _native(name, native_wheels[name])
        return wheels

    def fail_if_unsupported(factory: Any, link: Any) -> None:
        if is_native(link):
            raise _native(link.filename.partition("-")[0], link.filename)
        check_link(factory, link)

    module.LinkEvaluator.evaluate_link = evaluate_link
    module.PackageFinder.find_all_candidates = find_all_candidates
    Factory._fail_if_link_is_unsupported_wheel = fail_if_unsupported
