"""Giving every spectrum its name, and its label and group from the sheet, its file or its folders."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxraman.io.folders import folder_group, folder_label, folder_levels, folder_parts
from jaxraman.io.merging import as_text
from jaxraman.spectra import Spectra
from jaxraman.spectra.labels import is_labelled


def spectrum_names(own: NDArray[Any] | None, files: list[str]) -> list[str]:
    """The file's path, with "#" and a name or index where it holds several. A lone file keeps its names."""
    sizes, seen = Counter(files), Counter[str]()
    names = []
    for name, file in zip([None] * len(files) if own is None else own, files, strict=True):
        if name is not None and len(sizes) == 1:
            names.append(name)
        else:
            names.append(file if sizes[file] == 1 else f"{file}#{seen[file] if name is None else name}")
        seen[file] += 1
    return names


def labels_and_groups(
    spectra: Spectra, files: list[str], sheet: dict[str, Any], folders: str | None, several_folders: bool
) -> dict[str, Any]:
    """The sheet comes first, then what the files say, then the folders; `folders`, if given, is second."""
    sizes = Counter(files)
    parts = folder_parts(list(sizes))
    levels = folder_levels(folders, parts, several_folders)

    def spread(values: list[str | None]) -> NDArray[Any] | None:
        return np.repeat(np.array(values, object), list(sizes.values())) if any(values) else None

    def preferred(own: NDArray[Any] | None, from_folders: NDArray[Any] | None) -> NDArray[Any] | None:
        return _filled(own, from_folders) if folders is None else _filled(from_folders, own)

    by_folder = spread([folder_label(each, levels) for each in parts])
    labels = sheet.get("labels", preferred(spectra.labels, by_folder))
    subfolders = spread([folder_group(each, levels) for each in parts])
    if folders is None and subfolders is None and _are_not_classes(by_folder, labels):
        subfolders = by_folder
    groups = _filled(sheet.get("groups"), preferred(spectra.groups, subfolders))
    # The spectra of a map are one sample. A lone table for each class is no evidence of that.
    by_file = spread(list(sizes))
    if folders != "none" and spectra.labels is None and labels is not None and 1 < len(sizes) < len(files):
        are_maps = spectra.coordinates is not None or _are_not_classes(by_file, labels)
        groups = _filled(groups, by_file) if are_maps else groups
    elif subfolders is not None and labels is not None:
        groups = _filled(groups, np.where(is_labelled(labels), by_file, None))  # type: ignore[arg-type]
    return {"labels": labels, "groups": groups}


def _filled(values: NDArray[Any] | None, others: NDArray[Any] | None) -> NDArray[Any] | None:
    if values is None or others is None:
        return others if values is None else values
    known = is_labelled(values)
    return values if known.all() else np.where(known, as_text(values), as_text(others))


def _are_not_classes(sets: NDArray[Any] | None, labels: NDArray[Any] | None) -> bool:
    """Whether these folders or files divide the classes further, as those of patients do."""
    if sets is None or labels is None or sets is labels:
        return False
    pairs = {pair for pair in zip(sets, as_text(labels), strict=True) if None not in pair}
    names, classes = {name for name, _ in pairs}, {label for _, label in pairs}
    return len(pairs) > len(classes) and not names & classes
