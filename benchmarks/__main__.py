"""Time jaxraman beside its peers on the CPU, and print one Markdown table."""

import os
import sys
from pathlib import Path

from benchmarks import rows, running, sets
from benchmarks.options import Options

_LIMITS = running.Limits(row=900)


def main() -> int:
    parser = running.parser("python -m benchmarks", __doc__, rows.CPU)
    parser.add_argument(
        "--data",
        type=Path,
        metavar="FOLDER",
        help=".npz sets with intensity, axis and label or target, in place of simulated spectra",
    )
    parser.add_argument(
        "--raw", nargs="+", default=[], metavar="SET", help="sets that still have spikes and a background"
    )
    parser.add_argument("--released", type=Path, metavar="FOLDER", help="a checkout of an earlier release")
    arguments = parser.parse_args()
    options = Options(arguments.data, tuple(arguments.raw), arguments.released)
    if options.data and not sets.files(options):
        parser.error(f"{options.data} has no labelled .npz set of {sets.FEWEST_SPECTRA} spectra or more")
    if unknown := sorted(set(options.raw) - {path.stem for path in sets.files(options)}):
        parser.error(f"--raw names {unknown[0]}, which is not among the sets of --data")
    if options.released and not (options.released / "jaxraman" / "__main__.py").is_file():
        parser.error(f"{options.released} is not a checkout of jaxraman")
    os.environ.update(JAX_PLATFORMS="cpu", CUDA_VISIBLE_DEVICES="")
    chosen = running.chosen(parser, arguments.names, rows.CPU)
    return int(not running.run(chosen, options, _LIMITS, arguments.out))


if __name__ == "__main__":
    sys.exit(main())
