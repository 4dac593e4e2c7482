"""A reader for each format. It gives columns as the file has them; `values` decides what they hold."""

from foldwise.data.formats.arff import read_arff
from foldwise.data.formats.delimited import read_delimited
from foldwise.data.formats.parquet import read_parquet
from foldwise.data.formats.workbook import read_workbook

READERS = {"delimited": read_delimited, "workbook": read_workbook, "parquet": read_parquet, "arff": read_arff}
