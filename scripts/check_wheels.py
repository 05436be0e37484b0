"""Check that the project installs from wheels alone on each system that the README names. Needs uv.

pip takes a package's newest release even if it must be compiled. So the versions that the newest release of a system
would get must all exist as wheels for its oldest one.
"""

import os
import subprocess
import sys
from typing import NamedTuple

from start import ROOT


class Release(NamedTuple):
    platform: str
    """In uv's words. A Linux is named by its glibc."""
    macos: str = ""


PYTHONS = ("3.11", "3.12", "3.13", "3.14")
OLDEST_AND_NEWEST = {
    "Windows x64": (Release("x86_64-pc-windows-msvc"), Release("x86_64-pc-windows-msvc")),
    "macOS on Apple Silicon": (Release("aarch64-apple-darwin", "14.0"), Release("aarch64-apple-darwin", "26.0")),
    "Linux x86-64": (Release("x86_64-manylinux_2_34"), Release("x86_64-manylinux_2_40")),
    "Linux ARM": (Release("aarch64-manylinux_2_34"), Release("aarch64-manylinux_2_40")),
}


def resolve(release: Release, python: str, *arguments: str, pins: str = "") -> subprocess.CompletedProcess[str]:
    command = ["uv", "pip", "compile", "--quiet", "--no-header", "--no-annotate", *arguments]
    command += ["--python-platform", release.platform, "--python-version", python]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": release.macos}
    return subprocess.run(command, input=pins, cwd=ROOT, env=environment, capture_output=True, text=True)


def fault(oldest: Release, newest: Release, python: str) -> str | None:
    outcome = resolve(newest, python, "pyproject.toml", "--all-extras")
    if outcome.returncode == 0:
        outcome = resolve(oldest, python, "-", "--only-binary=:all:", pins=outcome.stdout)
    return " ".join(outcome.stderr.split()) if outcome.returncode else None


if __name__ == "__main__":
    failed = False
    for system, releases in OLDEST_AND_NEWEST.items():
        for python in PYTHONS:
            found = fault(*releases, python)
            print(f"{system}, Python {python}: {found or 'all wheels'}", flush=True)
            failed |= found is not None
    sys.exit(failed)
