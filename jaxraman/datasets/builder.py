"""The tensorflow-datasets builder. Importing this module imports TFDS, but not TensorFlow."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from jaxraman._runtime.extras import require
from jaxraman.datasets import published_files
from jaxraman.datasets.catalogue import CATALOGUE
from jaxraman.spectra import Spectra

if TYPE_CHECKING:
    import tensorflow_datasets as tfds
else:
    require("importlib_resources", "datasets", "Loading a data set by name")  # TFDS needs it, undeclared
    tfds = require("tensorflow_datasets", "datasets", "Loading a data set by name")

# Unless this is set, constructing any builder looks for it in Google's bucket. There is no public switch.
tfds.core.utils.gcs_utils._is_gcs_disabled = True
# array-record has no Windows build. Parquet also gives random access, but from memory.
_FILE_FORMAT = "array_record" if find_spec("array_record") else "parquet"


@dataclass(eq=False, kw_only=True)
class _Config(tfds.core.BuilderConfig):
    data_set: str
    split: str | None


def _config_name(name: str, split: str | None) -> str:
    """The builder's config for a data set, or for one of its splits."""
    return name if split is None else f"{name}_{split}"


class Jaxraman(tfds.core.GeneratorBasedBuilder):
    """Builds the public data sets. A published split is a config, so it needs only its own files."""

    VERSION = tfds.core.Version("1.0.0")
    BUILDER_CONFIGS: ClassVar = [
        _Config(name=_config_name(name, split), data_set=name, split=split)
        for name, published in CATALOGUE.items()
        for split in (published.splits or (None,))
    ]

    def __init__(self, *, files: Path | None = None, **options: Any) -> None:
        super().__init__(**{"file_format": _FILE_FORMAT, **options})
        self._files = files

    def _info(self) -> tfds.core.DatasetInfo:
        published = CATALOGUE[self.builder_config.data_set]
        intensity = tfds.features.Tensor(shape=(None,), dtype=np.float32, encoding="bytes")
        return tfds.core.DatasetInfo(
            builder=self,
            description=f"Labelled spectra measured by {published.credit}.",
            features=tfds.features.FeaturesDict({"intensity": intensity, "label": tfds.features.Text()}),
            supervised_keys=("intensity", "label"),
            homepage=published.address,
            citation=published.credit,
            license=published.licence,
            metadata=tfds.core.MetadataDict(),
            disable_shuffling=True,
        )

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        published = CATALOGUE[self.builder_config.data_set]
        names = published.file_names(self.builder_config.split)
        store = Path(dl_manager.download_dir) / f"{self.name}_{self.builder_config.data_set}"
        if self._files is None:
            paths = published_files.download(published, names, store)
        else:
            paths = published_files.find(published, names, self._files, store)
        spectra = published.parse(*paths)
        # Kept beside the records, so that choosing folds reads no spectra.
        for field in ("axis", "labels", "groups"):
            values = getattr(spectra, field)
            self.info.metadata[field] = None if values is None else values.tolist()
        return {"train": self._generate_examples(spectra)}

    def _generate_examples(self, spectra: Spectra) -> Iterator[tuple[int, dict[str, Any]]]:
        for row, label in enumerate(self.info.metadata["labels"]):
            yield row, {"intensity": spectra.intensity[row].astype(np.float32), "label": label}

    def _log_download_bytes(self) -> None:
        """Silent: TFDS would print to stdout, which belongs to the caller."""

    def _log_download_done(self) -> None:
        """Silent, likewise."""


def prepare(name: str, split: str | None, files: Path | None, data_dir: Path | None) -> Path:
    """The folder of a data set's records, having written them if need be."""
    config = _config_name(name, split)
    data_dir = data_dir or Path(tfds.core.constants.get_default_data_dir()).expanduser()
    folder = data_dir / Jaxraman.name / config / str(Jaxraman.VERSION)
    if folder.exists():  # TFDS gives the folder this name only once it is complete
        return folder
    try:
        # Its three progress bars would also be drawn into logs and pipes.
        with tfds.core.utils.temporary_assignment(tfds.core.utils.tqdm_utils, "_active", sys.stderr.isatty()):
            Jaxraman(files=files, config=config, data_dir=data_dir).download_and_prepare()
    except OSError:
        if not folder.exists():  # or else another process, started with this one, finished first
            raise
    return folder


def open_records(folder: Path) -> tuple[Any, Any]:
    """The TFDS data source in a prepared `folder`, and its axis, labels and groups by those names."""
    builder = tfds.builder_from_directory(folder)
    return builder.as_data_source("train"), builder.info.metadata
