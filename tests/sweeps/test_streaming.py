import hashlib
from dataclasses import replace

import numpy as np
import pytest

import jaxraman as jr
from jaxraman.datasets.catalogue import CATALOGUE
from jaxraman.evaluation import Holdout
from jaxraman.spectra.labels import encode_labels
from tests.sweeps.worker import small


def streamed(X, spectra, max_rows=30):
    return small(max_rows=max_rows).fit(X).predict_proba(spectra)


def test_spectra_stream_from_a_mapped_file_in_parts(spectra, tmp_path):
    np.save(tmp_path / "x.npy", spectra.intensity)
    mapped = spectra.replace(intensity=np.load(tmp_path / "x.npy", mmap_mode="r"))
    assert np.array_equal(streamed(mapped, spectra), streamed(spectra, spectra))
    assert not np.allclose(streamed(mapped, spectra), streamed(spectra, spectra, None))


def test_a_data_set_streams_from_its_source_and_joins_a_sweep_by_name(spectra, tmp_path, monkeypatch):
    pytest.importorskip("tensorflow_datasets")
    files = {"wavenumbers.npy": spectra.axis}
    for split, rows in (("finetune", slice(0, None, 2)), ("test", slice(1, None, 2))):
        files[f"X_{split}.npy"] = spectra.intensity[rows]
        files[f"y_{split}.npy"] = encode_labels(spectra.labels[rows])[1]
    for name, values in files.items():
        np.save(tmp_path / name, values)
    checksums = {name: hashlib.sha256((tmp_path / name).read_bytes()).hexdigest() for name in files}
    local = replace(CATALOGUE["bacteria_id"], checksums=checksums, address=f"{tmp_path.as_uri()}/")
    monkeypatch.setitem(CATALOGUE, "bacteria_id", local)
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "store"))
    source, _ = (jr.datasets.source("bacteria_id", split, files=tmp_path) for split in ("finetune", "test"))

    loaded = jr.datasets.load("bacteria_id", "finetune")
    assert streamed(source, spectra, 20) == pytest.approx(streamed(loaded, spectra, 20), abs=1e-6)
    table = jr.compare("knn", Holdout("bacteria_id:finetune", "bacteria_id:test"))
    assert table[["n_train", "n_test", "error"]].to_numpy().tolist() == [[36, 36, ""]]
