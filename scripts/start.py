"""Install the project into `.venv` and run `arf` with this script's arguments. Needs nothing but Python."""

import shutil
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if sys.platform == "win32" else "bin")


def install(extras: str = "") -> None:
    """Does nothing if it has already been done for this `pyproject.toml`."""
    wanted, stamp = (ROOT / "pyproject.toml").read_bytes(), ENVIRONMENT / f"installed{extras}"
    if not (stamp.exists() and stamp.read_bytes() == wanted):
        if not shutil.which("pip", path=PROGRAMS):  # the user may have made it, with links that cannot be copied over
            venv.create(ENVIRONMENT, with_pip=True)
        pip = [PROGRAMS / "python", "-m", "pip", "install", "--only-binary=:all:"]
        if subprocess.call([*pip, "--editable", f".{extras}"], cwd=ROOT):
            sys.exit("the installation failed; pip gives the cause above")
        stamp.write_bytes(wanted)


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - this script runs before pip can check
        sys.exit("arf-denoise needs Python 3.11 or later")
    try:
        install()
    except KeyboardInterrupt:
        sys.exit(130)
    # Ctrl-C reaches arf too, which closes its output. Unlike SIG_IGN, a handler is not inherited.
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.call([PROGRAMS / "arf", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
