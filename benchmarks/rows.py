"""Every benchmark by name, and which of them each command runs."""

from benchmarks.running import Benchmark

_METHODS = ("scdc", "ramannet", "gnne")
_BACTERIA = ("bacteria6", (6, 400, 914))


def _steps(prefix: str, race: str) -> list[Benchmark]:
    return [Benchmark(f"{prefix}-{method}", "steps:measure", (method, race)) for method in _METHODS]


_ANYWHERE = [
    Benchmark("host-share", "sweep:host_share"),
    *(
        Benchmark(f"baseline-{name.lower()}", "preprocessing:beside_pybaselines", (name,))
        for name in ("ArPLS", "AsLS", "AirPLS", "Polynomial")
    ),
    Benchmark("baseline-curves", "preprocessing:beside_curve_fit"),
    Benchmark("trustworthiness", "trustworthiness:measure"),
    Benchmark("transform-one", "transform:measure", (1,)),
    Benchmark("transform-many", "transform:measure", (100_000,)),
    Benchmark("process-gnne", "embedding:measure"),
]

CPU = [
    Benchmark("fit-bacteria6", "commands:fit_beside_release", (*_BACTERIA, 2)),
    Benchmark("fit-liver", "commands:fit_beside_release", ("liver_cells", (2, 49, 364), 4)),
    Benchmark("fit-large", "commands:fit_beside_release", ("large", (5, 2000, 4000), 3)),
    Benchmark("predict", "commands:predict_beside_release", _BACTERIA),
    *_steps("step", "best"),
    Benchmark("sweep", "sweep:against_pytorch", (50,)),
    Benchmark("process-scdc", "fitting:measure", (2,)),
    Benchmark("amounts", "amounts:measure"),
    *_ANYWHERE,
    Benchmark("read-files", "reading:many_files"),
    *(Benchmark(f"read-csv{digits}", "reading:wide_csv", (digits,)) for digits in (7, 17)),
]

# Those that take longest to prepare come first.
ACCELERATOR = [
    *(Benchmark(f"{name}-scdc", "commands:beside_cpu", (name, "scdc")) for name in ("fit", "predict")),
    *(Benchmark(name, "commands:beside_cpu", (name,)) for name in ("fit", "cluster", "embed")),
    *_steps("compiled", "compiled"),
    *_steps("stacked", "stacked"),
    *_steps("graph", "graph"),
    *_steps("step", "eager"),
    Benchmark("sweep", "sweep:against_pytorch", (1000,)),
    Benchmark("features", "features:measure"),
    Benchmark("process-scdc", "fitting:measure", (1,)),
    *_ANYWHERE,
]
