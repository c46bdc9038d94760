"""Runs a script in bashkit, with its limits raised. Takes the directory for /data and the script."""

import json
import sys
import time

import bashkit

data, script = sys.argv[1:]
shell = bashkit.Bash(
    profile=bashkit.ExecutionProfile.Interactive,
    max_commands=1 << 40,
    max_loop_iterations=1 << 40,
    max_memory=1 << 32,
    timeout_seconds=3600,
    mounts=[{"host_path": data, "vfs_path": "/data"}],
    allowed_mount_paths=[data],
)
started = time.perf_counter()
result = shell.execute_sync(script)
print(json.dumps({"seconds": time.perf_counter() - started, "stdout": result.stdout, "stderr": result.stderr}))
