"""How a format declares its files and columns. What they mean is for dbt's staging models."""

from dataclasses import dataclass
from typing import Literal

from phenotrail.settings import DateOrder

Kind = Literal["text", "verbatim", "person", "number", "date", "date_or_year"]
"""In `verbatim` and `person` columns, `NA` and `NULL` are values rather than gaps."""


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind = "text"
    required: bool = True
    header: str = ""
    """A pattern for the lower-case header, with _ for spaces, where it is not simply `name`."""
    label: str = ""
    """What to call the column in messages, where it is not `name`."""

    @property
    def is_date(self) -> bool:
        return self.kind in ("date", "date_or_year")


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[Column, ...]
    required: bool = False
    stem: str = ""
    """A pattern for the lower-case file name, where it is not `name`."""
    found_by_columns: bool = False
    """Where no file has its name, any other file with its columns will do."""
    txt_encoding: str = "utf-8"
    """Of its `.txt` files, as their publisher writes them. Other files are UTF-8."""
    date_order: DateOrder | None = None
    keeps_other_columns: bool = False
    separators: str = "\t,;|"
    needs_one_of: tuple[str, ...] = ()
    """Optional columns that cannot all be absent."""

    @property
    def person_column(self) -> str | None:
        return next((column.name for column in self.columns if column.kind == "person"), None)


@dataclass(frozen=True)
class Format:
    tables: tuple[Table, ...]
    folders: str = ""
    """A pattern for the subfolders that may hold its files."""
    needs_one_of: tuple[str, ...] = ()
    companions: tuple[tuple[str, str], ...] = ()
    """Pairs of a table and another that it cannot be read without."""
    usual_lookups: tuple[str, ...] = ()
    """The dictionaries that describe its codes, if its files do not."""
    lookups_name: str = ""


def columns(*names: str, kind: Kind = "text") -> tuple[Column, ...]:
    return tuple(Column(name, kind) for name in names)


def optional(*names: str, kind: Kind = "text") -> tuple[Column, ...]:
    return tuple(Column(name, kind, required=False) for name in names)
