"""Reading a code list in our own layout, or as CALIBER or OpenCodelists publish it."""

import re
from typing import Any, NamedTuple

from phenotrail import database
from phenotrail.errors import UserError
from phenotrail.extract.files import DataFile
from phenotrail.extract.layouts import Column, Table, optional
from phenotrail.extract.loading import Loader

MAX_BYTES = 100_000_000

# Published lists name the vocabulary in the header of their code column, or in their file name.
_SPELLINGS = {
    "icd10": "icd[_-]?10|icd",
    "icd9": "icd[_-]?9",
    "opcs4": "opcs[_-]?4?",
    "ctv3": "ctv3|read[_-]?v?3",
    "read2": "read[_-]?v?2|read",
    "snomed": "snomed[_-]?(ct)?",
    "dmd": "dmd",
    "bnf": "bnf",
    "atc": "atc",
}
_CPRD = ("medcodeid", "prodcodeid", "medcode", "prodcode")
_CODE_COLUMNS = (
    Column("code", "verbatim", False, "code|id"),
    *(
        Column(f"{name}_code", "verbatim", False, f"({spelling})_?(code|id|concept_?id)?")
        for name, spelling in _SPELLINGS.items()
    ),
    *(Column(f"{name}_code", "verbatim", False, name) for name in _CPRD),
)
_LIST = Table(
    "code_list",
    (*optional("vocabulary", "role", "theme", "category", "children"), *_CODE_COLUMNS),
    required=True,
    needs_one_of=tuple(column.name for column in _CODE_COLUMNS),
)
# Published lists name every code of the others: H3... with its children would catch asthma.
_LISTED_BY_PREFIX = ("icd10", "icd9", "opcs4", "bnf", "atc")
_YES_OR_NO = {"yes": True, "true": True, "no": False, "false": False}
_DAMAGED = re.compile(r"\d[.,]\d+E\+\d+")


class Entry(NamedTuple):
    vocabulary: str
    code: str
    with_children: bool
    role: str | None
    theme: str | None
    category: str | None


def read_entries(file: DataFile) -> list[Entry]:
    rows = _rows(file)
    if any(_DAMAGED.fullmatch(row[c.name] or "") for row in rows for c in _CODE_COLUMNS):
        raise UserError(f"{file.name}: a spreadsheet has turned a code into a number like 1.2E+16.")
    filled = [c.name for c in _CODE_COLUMNS if any(row[c.name] for row in rows)]
    if any(row["vocabulary"] for row in rows):
        entries = [_entry(file, row, row["vocabulary"], row["code"], True) for row in rows]
    elif named := [name for name in filled if name != "code"]:
        # A list for CPRD has its own ids beside Read or SNOMED codes, which say no less.
        entries = [
            entry for row in rows for entry in _published(file, row, [n for n in named if row[n]])
        ]
    else:
        vocabulary = _unstated_vocabulary(file, [row["code"] or "" for row in rows])
        by_prefix = vocabulary in _LISTED_BY_PREFIX
        entries = [_entry(file, row, vocabulary, row["code"], by_prefix) for row in rows]
    if "read2_code" in filled:  # CTV3 took over Read v2's codes, under the same spellings
        entries += [e._replace(vocabulary="ctv3") for e in entries if e.vocabulary == "read2"]
    entries = [part for entry in entries for part in _spelt_out(file, entry)]
    return sorted(set(entries), key=lambda entry: tuple(map(str, entry)))


def _rows(file: DataFile) -> list[dict[str, Any]]:
    if file.path.stat().st_size > MAX_BYTES:
        raise UserError(f"{file.name} is over the limit of {MAX_BYTES / 1e6:.0f} MB for a list.")
    with database.connect() as connection:
        loader = Loader(connection)
        loader.start(_LIST)
        # One lost line would silently change who is a case.
        if loader.load(_LIST, file).rows_malformed:
            raise UserError(f"{file.name} has a line with more or fewer fields than its header.")
        loader.finish(_LIST)
        return connection.sql(f"from raw.{_LIST.name}").pl().to_dicts()


def _published(file: DataFile, row: dict[str, Any], columns: list[str]) -> list[Entry]:
    if not columns:
        raise UserError(f"{file.name}: every line needs a code.")
    vocabularies = [column.removesuffix("_code") for column in columns]
    return [
        _entry(
            file,
            row,
            name,
            row[column].removesuffix(".0") if name in _CPRD else row[column],
            name in _LISTED_BY_PREFIX,
        )
        for name, column in zip(vocabularies, columns, strict=True)
    ]


def _entry(
    file: DataFile, row: dict[str, Any], vocabulary: str | None, code: str | None, children: bool
) -> Entry:
    if not vocabulary or not code:
        raise UserError(f"{file.name}: every line needs a vocabulary and a code.")
    if row["children"] is not None:
        if row["children"].lower() not in _YES_OR_NO:
            raise UserError(f"{file.name}: column 'children' takes yes or no.")
        children = _YES_OR_NO[row["children"].lower()]
    return Entry(vocabulary, code, children, row["role"], row["theme"], row["category"])


def _spelt_out(file: DataFile, entry: Entry) -> list[Entry]:
    """An ICD entry as records spell it: I10X without its filler, and I10-I15 as six codes."""
    if not entry.vocabulary.lower().startswith("icd"):
        return [entry]
    code = entry.code.upper().rstrip("\N{DAGGER}*").removesuffix(".-")
    if span := re.fullmatch(r"([A-Z]?)(\d{2,3}) ?[-\N{EN DASH}] ?\1(\d{2,3})", code):
        numbers = range(int(span[2]), int(span[3]) + 1)
        codes = [f"{span[1]}{number:0{len(span[2])}}" for number in numbers]
    else:
        codes = [re.sub(r"^([A-Z]\d\d)\.?X$", r"\1", code)]
    if not codes or any(re.match(r"[^ ]* ?[-\N{EN DASH}] ?[A-Z]?\d", code) for code in codes):
        raise UserError(f"{file.name} has a range that is not like I10-I15. List its codes.")
    return [entry._replace(code=code) for code in codes]


def _unstated_vocabulary(file: DataFile, codes: list[str]) -> str:
    name = file.stem.rpartition("/")[2]
    for vocabulary, spelling in _SPELLINGS.items():
        if re.search(rf"(?<![a-z])({spelling})(?![a-z]|[_-]?\d(?!\d))", name):
            return vocabulary

    def all_look_like(pattern: str) -> bool:
        return all(re.fullmatch(pattern, code) for code in codes)

    if all_look_like(r"[1-9]\d{5,17}"):
        return "snomed"
    if all_look_like(r"[A-Z]\d\d(\.\d{1,2}|[\dX])?"):
        return "icd10"
    if all_look_like(r"[\w.]{5}") and any(re.match("X[A-Za-z]", code) for code in codes):
        return "ctv3"
    raise UserError(
        f"{file.name} does not say which vocabulary its codes are in. "
        "Add a column 'vocabulary', such as icd10, read2, ctv3 or snomed."
    )
