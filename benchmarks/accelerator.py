"""Check jaxraman on a GPU against the CPU, and time it beside its peers, in one Markdown table.

It needs no network. A row whose peer is not installed says so; the status is 1 if a row fails or disagrees.
"""

import os
import sys
from pathlib import Path

from joblib import cpu_count

from benchmarks import rows, running
from benchmarks.options import Options


def main() -> int:
    parser = running.parser("python -m benchmarks.accelerator", __doc__, rows.ACCELERATOR)
    parser.add_argument(
        "--data", type=Path, metavar="FILE.npz", help="raw, labelled spectra, in place of simulated ones"
    )
    parser.add_argument(
        "--smoke", action="store_true", help="the same code on tiny data; on a CPU, with a GPU's choices"
    )
    parser.add_argument("--seconds", type=float, default=530, help="the most that all rows may take")
    arguments = parser.parse_args()
    if arguments.data and not arguments.data.is_file():
        parser.error(f"there is no file {arguments.data}")
    raw = (arguments.data.stem,) if arguments.data else ()
    options = Options(arguments.data and arguments.data.resolve(), raw, smoke=arguments.smoke)
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "4")
    if options.smoke:
        os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"
    limits = running.Limits(row=240, whole=arguments.seconds, patience=75, at_once=cpu_count())
    chosen = running.chosen(parser, arguments.names, rows.ACCELERATOR)
    return int(not running.run(chosen, options, limits, arguments.out))


if __name__ == "__main__":
    sys.exit(main())
