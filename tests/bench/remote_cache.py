"""A private Redis server, as ccache's remote storage."""

import os
import socket
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from host import BenchError, find_program, run


def _free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])


@contextmanager
def redis_server(folder: Path) -> Iterator[str]:
    """Yields the server's URL once its own log shows that the port is its own."""
    port = _free_port()
    command = [find_program("redis-server"), "--bind", "127.0.0.1", "--port", str(port)]
    command += ["--save", "", "--dir", str(folder)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            if not any("Ready to accept connections" in line for line in server.stdout or []):
                raise BenchError(f"redis-server did not start on port {port}; run again")
            yield f"redis://127.0.0.1:{port}"
        finally:
            server.terminate()


def ccache_variables(url: str, local_cache: Path) -> dict[str, str]:
    """For a machine whose own cache starts empty, and which has no other ccache settings."""
    (local_cache / "bin").mkdir(parents=True)
    (local_cache / "bin/ccache").symlink_to(find_program("ccache"))
    return {
        "KERNELS_LAUNCHER": "ccache",
        "PATH": f"{local_cache / 'bin'}:{os.environ['PATH']}",
        "CCACHE_DIR": str(local_cache),
        "CCACHE_CONFIGPATH": os.devnull,
        "CCACHE_REMOTE_STORAGE": url,
    }


def describe_hits(variables: Mapping[str, str]) -> str:
    lines = run([find_program("ccache"), "--print-stats"], Path.cwd(), variables).splitlines()
    counts = dict(line.split("\t") for line in lines)
    return f"ccache: {counts['remote_storage_hit']} remote hits, {counts['cache_miss']} misses"
