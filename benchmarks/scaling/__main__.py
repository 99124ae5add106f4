"""Time and memory of every estimator, step, reader and command, as simulated spectra grow.

Each cell is a new process with empty caches. It shows the first call, which compiles; in brackets a second
call, if the first was short; and the peak of memory, less mapped files.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks import table
from benchmarks.scaling import commands, files, library
from benchmarks.scaling.sample import Sample
from benchmarks.scaling.watching import Work, cell
from benchmarks.timing import in_new_process

GROUPS: dict[str, dict[str, Work]] = {
    "estimators": library.ESTIMATORS,
    "loaded": library.LOADED,
    "steps": library.STEPS,
    "files": files.WORKS,
    "commands": commands.WORKS,
}
SIZES = ("100x200", "10000x4000")
LARGE_SIZES = ("100000x1000", "1000000x1000")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scaling", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help=f"{', '.join(GROUPS)}, or a row's name or first word; by default, all",
    )
    parser.add_argument("--sizes", nargs="+", default=SIZES, metavar="SPECTRAxPOINTS")
    parser.add_argument(
        "--large",
        action="store_const",
        dest="sizes",
        const=LARGE_SIZES,
        help=f"{' and '.join(LARGE_SIZES)}; needs 20 GB of disk",
    )
    parser.add_argument(
        "--instruments", type=Path, metavar="FOLDER", help="instead, time the files in FOLDER, by reader"
    )
    arguments = parser.parse_args()
    if arguments.instruments:
        print(in_new_process(table.heading, ("Reader", "Files", "Slowest", "Its size")))
        for cells in files.instrument_rows(arguments.instruments):
            print(table.line(*cells))
        return
    known = {name: {group, name, name.split()[0]} for group, works in GROUPS.items() for name in works}
    if unknown := sorted(set(arguments.names).difference(*known.values())):
        parser.error(f"nothing is called {unknown[0]}; choose from {', '.join([*GROUPS, *known])}")
    sizes = [tuple(map(int, size.split("x"))) for size in arguments.sizes]
    print(in_new_process(table.heading, ("Work", *(f"{count:,} x {points:,}" for count, points in sizes))))
    with tempfile.TemporaryDirectory() as scratch:
        samples = [Sample(Path(scratch, str(index)), *size) for index, size in enumerate(sizes)]
        for works in GROUPS.values():
            for name, work in works.items():
                if not arguments.names or known[name] & set(arguments.names):
                    print(table.line(name, *(cell(work, sample) for sample in samples)), flush=True)


if __name__ == "__main__":
    main()
