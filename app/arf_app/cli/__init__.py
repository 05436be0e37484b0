"""The `arf` command. Each command imports what it needs when it runs, so that help comes at once."""

import sys
from collections.abc import Sequence

import typer

from arf_app.cli.window import window
from arf_core.errors import ArfError

app = typer.Typer(
    help="Denoise live video on a CPU. With no command, `arf [SOURCE]` opens the window.",
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(window)


@app.callback()
def _root() -> None:
    pass


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    commands = {command.callback.__name__ for command in app.registered_commands if command.callback}
    if not arguments or not (arguments[0] in commands or arguments[0].startswith("-")):
        arguments.insert(0, "window")
    try:
        return int(app(arguments, prog_name="arf", standalone_mode=False) or 0)
    except ArfError as error:
        typer.echo(f"arf: {error}", err=True)
        return 1
