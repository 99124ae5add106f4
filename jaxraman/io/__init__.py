"""Reading spectra as instruments and spreadsheets save them, and writing them back."""

from jaxraman.io.quality import suspects
from jaxraman.io.reading import read
from jaxraman.io.sources import source_files
from jaxraman.io.writing import write, write_table
from jaxraman.spectra.copies import duplicate_ids

__all__ = ["duplicate_ids", "read", "source_files", "suspects", "write", "write_table"]
