"""The `arf` command. Each command imports what it needs when it runs, so that help comes at once."""

import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

import typer
from typer.core import TyperGroup

from arf_app.cli.bench import bench
from arf_app.cli.complaints import complain
from arf_app.cli.denoise import denoise
from arf_app.cli.devices import devices
from arf_app.cli.evaluate import evaluate
from arf_app.cli.measure import measure
from arf_app.cli.train import train
from arf_app.cli.window import window
from arf_core.errors import ArfError

_SWITCH_INTERVAL_S = 0.0005
"""The denoiser needs the GIL between kernels. Python's default would let another thread keep it waiting 5 ms."""


class _WindowByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        named = args and (args[0] in self.commands or args[0].startswith("-"))
        return super().parse_args(ctx, args if named else ["window", *args])


app = typer.Typer(
    cls=_WindowByDefault,
    help="Denoise live video on a CPU. With no command, `arf [SOURCE]` opens the window.",
    add_completion=False,
    rich_markup_mode=None,  # Rich takes longer to import than all else that help needs
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(window)
app.command()(denoise)
app.command()(measure)
app.command()(devices)
app.command()(bench)
app.command()(evaluate)
app.command()(train)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status."""
    # pydicom remarks on every untidy tag by quoting its value, which may be a patient's.
    warnings.filterwarnings("ignore", module="pydicom")
    # With them, Media Foundation takes seconds for each setting of a camera. It must be set before OpenCV is loaded.
    os.environ.setdefault("OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS", "0")
    given = sys.argv[1:] if arguments is None else arguments
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    atexit.register(gc.freeze)  # or Python's exit searches all of Numba's objects for garbage, several times
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a pipe on Windows has no σ
    try:
        return int(app(arguments, prog_name="arf", standalone_mode=False, obj=given) or 0)
    except typer.TyperException as error:
        complain(error.format_message(), given)
        return 2
    except (ArfError, MemoryError) as error:
        complain(str(error) or "out of memory", given)
        return 1
    except OSError as error:
        complain(f"{f'{error.filename}: ' if error.filename else ''}{error.strerror or error}", given)
        return 1
