"""`phenotrail subgroups`: from a table to a warehouse, a report and a saved model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from phenotrail import database, publishing, workspace_format
from phenotrail.errors import UserError
from phenotrail.ml.dmnn import analysis
from phenotrail.ml.dmnn.evaluation import Labelled
from phenotrail.ml.dmnn.screening import flags
from phenotrail.report import table_page
from phenotrail.settings import plain_name
from phenotrail.subgroups.reading import GAPS, read_table
from phenotrail.subgroups.schema import WRITTEN
from phenotrail.workspace import SETTINGS_FILE, TABLE_MARKER, Workspace

REPORT = "subgroups"
_FEW_VALUES = 10
_YES = ("1", "yes", "y", "true", "t", "dead", "died", "death", "positive", "case", "event")
_NO = ("0", "no", "n", "false", "f", "alive", "survived", "negative", "control", "none")


@dataclass(frozen=True)
class Request:
    table: Path
    outcome: str
    id_column: str | None
    drop: Sequence[str]
    keep: Sequence[str]
    categorical: Sequence[str]
    positive: str | None
    encoding: str


def run(
    request: Request,
    options: analysis.Options,
    out: Path,
    show: Callable[[str, float, float], None],
) -> list[str]:
    """Write the results to `out`, and return notes on the table."""
    workspace = _destination(out)
    show("Reading the table", 0, 1)
    as_text = [*request.categorical, *filter(None, [request.id_column])]
    table, notes = read_table(request.table, request.outcome, as_text, request.encoding)

    def column(name: str) -> str:
        if found := [each for each in table.columns if plain_name(each) == plain_name(name)]:
            return found[0]
        raise UserError(f"{request.table.name} has no column '{name}'.")

    task, keep = column(request.outcome), list(map(column, request.keep))
    for name in as_text:
        column(name)
    strata = {column(name): cuts for name, cuts in options.strata.items()}
    ids = _row_ids(table, request.id_column and column(request.id_column))
    y, is_binary, outcome = _outcome(table[task], request.positive)
    features = _without(table, task, ids.name, *map(column, request.drop))
    is_known = ~np.isnan(y)
    if not is_binary and len(set(y[is_known])) <= _FEW_VALUES:
        notes.append(f"'{task}' is taken as a quantity. If it holds classes, use --positive.")

    def labelled() -> Labelled:
        if not features.width:
            raise UserError("No column is left to predict from.")
        known = y[is_known].astype(int if is_binary else float)
        return Labelled(features.filter(is_known), known, np.ones(len(known)), is_binary)

    if shortage := analysis.shortage(labelled()):
        raise UserError(shortage)
    flagged = flags(labelled(), options.seed).with_columns(
        pl.col("is_left_out") & ~pl.col("feature").is_in([*keep, *strata])
    )
    features = _without(features, *flagged.filter("is_left_out")["feature"])
    if absent := set(strata) - set(features.columns):
        raise UserError(
            f"--strata needs a column that is used to predict, and '{min(absent)}' is not."
        )
    show("Reading the table", 1, 1)

    label = "Fitting, evaluating and explaining"
    show(label, 0, 1)
    model, tables = analysis.analyse(
        features, ids, labelled(), replace(options, strata=strata), lambda *done: show(label, *done)
    )
    happened = pl.Series(y).fill_nan(None)
    tables["assignments"] = tables["assignments"].with_columns(outcome=happened, is_fitted=is_known)
    tables["summary"] = tables["summary"].with_columns(outcome=pl.lit(outcome))
    _publish(workspace, task, tables | {"flags": flagged}, model.save)
    show(label, 1, 1)
    return notes


def cuts_in(strata: Sequence[str]) -> dict[str, list[float]]:
    found = {}
    for stratum in strata:
        name, _, cuts = stratum.partition("=")
        try:
            found[name] = [float(cut) for cut in cuts.split(",") if cut.strip()]
        except ValueError:
            raise UserError(f"--strata takes COLUMN or COLUMN=90,120, not '{stratum}'.") from None
    return found


def _destination(out: Path) -> Workspace:
    root = out.expanduser().resolve()
    workspace_format.require_known(root)
    is_ours = (root / TABLE_MARKER).is_file() and not (root / SETTINGS_FILE).exists()
    if root.exists() and not is_ours and (root.is_file() or any(root.iterdir())):
        raise UserError(
            f"{out} is neither empty nor an earlier result of this command. Name another folder."
        )
    return Workspace(root)


def _without(table: pl.DataFrame, *names: str) -> pl.DataFrame:
    """`drop` would read some names as patterns."""
    return pl.DataFrame([values for values in table if values.name not in names])


def _row_ids(table: pl.DataFrame, name: str | None) -> pl.Series:
    if not name:
        return pl.int_range(1, len(table) + 1, eager=True).cast(pl.String).alias("")
    if (ids := table[name]).has_nulls() or ids.is_duplicated().any():
        raise UserError(
            f"Column '{name}' must name each row once, but {ids.null_count():,} rows have no id "
            f"and {ids.drop_nulls().is_duplicated().sum():,} share one."
        )
    return ids


def _outcome(values: pl.Series, positive: str | None) -> tuple[np.ndarray, bool, str]:
    """The outcome as numbers, whether it is binary, and what to call it."""
    name, is_text = values.name, values.dtype == pl.String
    words = values.str.to_lowercase() if is_text else values.cast(pl.String).str.strip_suffix(".0")
    words = words.set(words.is_in(GAPS).fill_null(False), None)
    levels = words.drop_nulls().unique().sort().to_list()
    if len(levels) < 2:
        raise UserError(f"The outcome '{name}' has {'only one class' if levels else 'no values'}.")
    if positive is None and len(levels) > 2:
        if not values.dtype.is_numeric():
            raise UserError(
                f"The outcome '{name}' has {len(levels):,} classes, not all numbers. "
                "Name the one to predict with --positive."
            )
        return values.to_numpy(), False, name
    if positive is None and is_text:
        said = [a for a, b in (levels, levels[::-1]) if a in _YES or b in _NO]
        if len(said) != 1:
            raise UserError(f"Name the class of '{name}' to predict with --positive.")
        [positive] = said
    chosen = (positive or str(values.max())).strip().lower().removesuffix(".0")
    if chosen not in levels:
        raise UserError(f"No row has '{positive}' as its '{name}'.")
    return (words == chosen).cast(pl.Float64).to_numpy(), True, f"{name} = {chosen}"


def _publish(
    workspace: Workspace, task: str, tables: analysis.Tables, save: Callable[[Path], None]
) -> None:
    workspace.root.mkdir(parents=True, exist_ok=True)
    (workspace.root / TABLE_MARKER).touch(0o600)
    with workspace.locked():
        publishing.mend(workspace)
        workspace.open_to("owner")
        _replace_results(workspace, task, tables, save)


def _replace_results(
    workspace: Workspace, task: str, tables: analysis.Tables, save: Callable[[Path], None]
) -> None:
    with publishing.staged(workspace) as fresh, TemporaryDirectory(dir=fresh.root) as scratch:
        built, model = Path(scratch, "built.duckdb"), Path(scratch, "model")
        published = []
        with database.connect(built) as connection:
            connection.execute("create schema subgroups")
            for name, declared in WRITTEN.items():
                columns = ", ".join(f'"{c["name"]}" {c["data_type"]}' for c in declared["columns"])
                connection.execute(f"create table subgroups.{name} ({columns})")
                if len(rows := tables[name]):
                    connection.register("new_rows", rows.with_columns(task=pl.lit(task)).to_arrow())
                    connection.execute(f"insert into subgroups.{name} by name from new_rows")
                descriptions = {c["name"]: c["description"] for c in declared["columns"]}
                published.append(
                    publishing.Table(
                        f"subgroups.{name}", declared["description"], descriptions, None, False
                    )
                )
            fresh.reports.mkdir()
            fresh.report(REPORT).write_text(table_page(connection, task), encoding="utf-8")
        save(model)
        memory_limit = str(database.building_options(None)["memory_limit"])
        publishing.fill(fresh, built, published, {Path("subgroups"): model}, memory_limit)
