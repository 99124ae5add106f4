"""Time jaxraman beside its peers, and print one Markdown table."""

import argparse
import sys
import traceback
from importlib.util import find_spec
from pathlib import Path

from benchmarks import table
from benchmarks.sets import FEWEST_SPECTRA, Source
from benchmarks.timing import in_new_process

# Each module has a `measure` that yields rows; beside it, what its peers need.
BENCHMARKS = {
    "steps": ("torch",),
    "fitting": ("torch",),
    "embedding": ("umap", "tensorflow"),
    "transform": ("umap",),
    "trustworthiness": (),
    "sweep": (),
    "preprocessing": ("pybaselines",),
    "reading": (),
}
ON_SETS = ("fitting", "embedding", "transform")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(BENCHMARKS)}; by default, all")
    parser.add_argument(
        "--data",
        type=Path,
        metavar="FOLDER",
        help=f"for {', '.join(ON_SETS)}: .npz sets with intensity, axis and label, in place of simulated "
        f"spectra; those of fewer than {FEWEST_SPECTRA} spectra are left out",
    )
    parser.add_argument(
        "--raw", nargs="+", default=[], metavar="SET", help="sets that still have spikes and a background"
    )
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in BENCHMARKS]:
        parser.error(f"there is no benchmark called {unknown[0]}; choose from {', '.join(BENCHMARKS)}")
    source = Source(arguments.data, tuple(arguments.raw))
    if source.folder and not source.files():
        parser.error(f"{source.folder} has no labelled .npz set of {FEWEST_SPECTRA} spectra or more")
    if unknown := sorted(set(source.raw) - {path.stem for path in source.files()}):
        parser.error(f"--raw names {unknown[0]}, which is not among the sets of --data")

    in_new_process(table.print_heading)
    failed = False
    for name in arguments.names or BENCHMARKS:
        if missing := [module for module in BENCHMARKS[name] if find_spec(module) is None]:
            table.print_row({"work": name, "note": f"not measured: {', '.join(missing)} is not installed"})
            continue
        try:
            in_new_process(table.print_benchmark, name, *[source] * (name in ON_SETS))
        except Exception as error:  # the other benchmarks are still worth having
            traceback.print_exc()
            table.print_row({"work": name, "note": f"**failed**: {type(error).__name__}"})
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
