"""The small fits that the tests run, here and in other processes."""

import functools
import sys
from pathlib import Path

import numpy as np

import jaxraman as jr


def simulated():
    return jr.datasets.simulate(n_classes=3, n_per_class=24, n_points=60, separation=2)


def small(**changes):
    """One shape for every test, and few views, so that little is compiled."""
    settings = {"steps": 10, "width": 16, "batch_size": 16, "labelled_batch": 8, "augmentations": ("noise",)}
    return jr.SCDC(**settings | {"random_state": 0} | changes)


def sweep(**options):
    options = {"budgets": 4, "folds": 3, "seeds": 2, "stack": 2, "devices": None} | options
    return jr.compare({"scdc": small(), "linear": "linear"}, simulated(), **options)


def stall(store):
    def wait_to_be_killed(done, total):
        print(done, total, flush=True)
        sys.stdin.read()

    sweep(store=store, progress=wait_to_be_killed)


def join(port, process, folder):
    import jax
    from jax._src.lib import _jax

    # Gloo would otherwise listen on whatever address the machine's name has.
    _jax.make_gloo_tcp_collectives = functools.partial(_jax.make_gloo_tcp_collectives, hostname="127.0.0.1")
    address = f"127.0.0.1:{port}"
    jax.distributed.initialize(
        coordinator_address=address,
        num_processes=2,
        process_id=int(process),
        local_device_ids=[0],
        cluster_detection_method="deactivate",
        coordinator_bind_address=address,
        initialization_timeout=120,
    )
    spectra, counts = simulated(), []
    seeded, unseeded = (small(devices="all", random_state=seed).fit(spectra) for seed in (0, None))
    table = sweep(
        devices="all", store=Path(folder, f"store{process}"), progress=lambda *now: counts.append(now)
    )
    table.to_json(Path(folder, f"table{process}.json"), orient="table", double_precision=15)
    np.savez(
        Path(folder, f"fits{process}"),
        seeded=seeded.predict_proba(spectra),
        unseeded=unseeded.predict_proba(spectra),
        devices=jax.device_count(),
        share=counts[-1][1],
    )


if __name__ == "__main__":
    {"stall": stall, "join": join}[sys.argv[1]](*sys.argv[2:])
