"""Finding spectra in a table, whether it came from text, a workbook or Parquet."""
