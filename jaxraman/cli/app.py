"""The list of commands, and how a run ends."""

import gc
import sys
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from jaxraman import __version__
from jaxraman.cli.adapt import adapt
from jaxraman.cli.cache import repairing_the_cache, use_compilation_cache
from jaxraman.cli.compare import compare
from jaxraman.cli.demo import demo
from jaxraman.cli.export import export
from jaxraman.cli.fit import fit
from jaxraman.cli.inspect import inspect
from jaxraman.cli.predict import predict
from jaxraman.cli.preprocess import preprocess
from jaxraman.cli.printing import complain, say, warnings_as_notes
from jaxraman.cli.reading import with_reading_options
from jaxraman.cli.suggest import suggest
from jaxraman.cli.unlabelled import cluster, embed
from jaxraman.errors import JaxramanError, is_out_of_memory

COMMANDS: list[Callable[..., None]] = [
    demo,
    inspect,
    preprocess,
    fit,
    predict,
    adapt,
    export,
    suggest,
    cluster,
    embed,
    compare,
]

# Plain help, since rich alone takes longer to import than all the rest of `--help`.
app = typer.Typer(
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    add_completion=False,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in COMMANDS:
    app.command()(with_reading_options(command))


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"jaxraman {__version__}")
        raise typer.Exit


@app.callback()
def _jaxraman(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Identify, cluster and map Raman, SERS and infrared spectra."""


def run(arguments: Sequence[str]) -> int:
    """Run one command line in this process, and give its exit status.

    A command that takes a `typer.Context` finds the `arguments` in its ``obj``.
    """
    try:
        with warnings_as_notes(), repairing_the_cache():
            app(list(arguments), prog_name="jaxraman", obj=list(arguments))
    except SystemExit as ending:  # typer's way to finish; after Ctrl-C its status is 130
        return int(ending.code or 0)
    except JaxramanError as error:
        complain(str(error))
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        complain("There is not enough memory; use fewer spectra, or one .npy file, which stays on disk.")
    return 1


def main() -> None:
    """The ``jaxraman`` program."""
    use_compilation_cache()
    # Imports make many objects that all stay; sweeping them, then and at exit, would slow short commands.
    gc.set_threshold(100_000)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
