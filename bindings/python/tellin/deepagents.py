"""A sandbox as the back end of Deep Agents. Its file tools have only a script's rights."""

import uuid

from deepagents.backends.protocol import ExecuteResponse, FileDownloadResponse, FileUploadResponse
from deepagents.backends.sandbox import BaseSandbox

from . import Sandbox

_ERRORS = {FileNotFoundError: "file_not_found", PermissionError: "permission_denied", IsADirectoryError: "is_directory"}


def _name(error: OSError | ValueError) -> str:
    return next((name for kind, name in _ERRORS.items() if isinstance(error, kind)), str(error))


class TellinBackend(BaseSandbox):
    """Deep Agents parses what `execute` gives, and bounds what its model sees. So only the `output` limit cuts here."""

    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox
        self._id = f"tellin-{uuid.uuid4().hex}"

    @property
    def id(self) -> str:
        return self._id

    def execute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        outcome = self.sandbox.run(command, timeout=timeout or None)
        notes = [f"{notice.kind}: {notice.message}" for notice in outcome.notices] + [outcome.error]
        output = outcome.stdout + outcome.stderr + "".join(f"\n[{note}]" for note in notes if note)
        return ExecuteResponse(output, outcome.exit_code, truncated=any(outcome.truncated.values()))

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        def upload(path: str, data: bytes) -> FileUploadResponse:
            try:
                self.sandbox.files.as_script().write(path, data)
            except (OSError, ValueError) as error:
                return FileUploadResponse(path, error=_name(error))
            return FileUploadResponse(path)

        return [upload(path, data) for path, data in files]

    def download_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        def download(path: str) -> FileDownloadResponse:
            try:
                return FileDownloadResponse(path, self.sandbox.files.as_script().read(path))
            except (OSError, ValueError) as error:
                return FileDownloadResponse(path, error=_name(error))

        return [download(path) for path in paths]
