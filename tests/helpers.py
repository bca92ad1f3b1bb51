import contextlib
import io
import json
import shutil
import textwrap
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest

from phenotrail.cli import main
from phenotrail.workspace import Workspace

ROOT = Path(__file__).parent.parent

SMALL_SETTINGS = """
source = {{path = "{source}", format = "ukb"}}
encoder = {{hidden_size = 32, layers = 1, heads = 2}}
context = {{steps = 150, learning_rate = 3e-3}}
pretraining = {{epochs = 2}}

[studies.t2d]
disease = "t2d"
classifier = {{epochs = 6, learning_rate = 3e-3}}
k = 3
max_k = 5
bootstraps = 3
cluster_seeds = 3
sweep_n_neighbors = [15, 30]
sweep_min_dist = [0.1]
sweep_people = 60
"""


@dataclass
class Exit:
    status: int
    out: str
    err: str

    def succeeded(self):
        assert self.status == 0, self.err
        return self.out

    def error(self):
        """The one line of a failed command."""
        assert self.status != 0
        [line] = [line for line in self.err.splitlines() if line.startswith("Error: ")]
        assert self.err.endswith(f"{line}\n")
        return line


def cli(*arguments):
    out, err, status = io.StringIO(), io.StringIO(), 0
    with (
        mock.patch("sys.argv", ["phenotrail", *map(str, arguments)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as stop:
            status = stop.code or 0
    return Exit(status, out.getvalue(), err.getvalue())


def shared_data(name):
    """A public data set that is kept beside the checkout, or else a skipped test."""
    if not (path := ROOT.parent / "shared/data" / name).exists():
        pytest.skip(f"../shared/data/{name} is absent")
    return path


def tabbed(text):
    return text.replace(",", "\t")


def write_files(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
    return folder


def workspace_of(folder, files, *options):
    """A new workspace on an extract of the given files."""
    source = write_files(folder / "extract", files)
    cli("init", folder / "workspace", "--source", source, *options).succeeded()
    return Workspace.open(folder / "workspace")


def cohort_of(folder, source, *options):
    """A workspace that has been run up to its cohort. `source` is a folder, or files to write."""
    if isinstance(source, dict):
        source = write_files(folder / "extract", source)
    cli("init", folder / "workspace", "--source", source, *options).succeeded()
    cli("run", folder / "workspace", "--until", "cohort").succeeded()
    return Workspace.open(folder / "workspace")


def copy_of(workspace, folder):
    return Workspace.open(shutil.copytree(workspace.root, folder / "copy"))


def rows(workspace, query):
    return workspace.sql(query).rows()


def last_stages(workspace):
    query = "select stage_seconds from results.runs order by rowid desc limit 1"
    return set(json.loads(workspace.sql(query).item()))


def with_own_extract(workspace, extract, folder):
    """A copy of a workspace that reads a copy of its extract, in its folder `extract`."""
    copy = copy_of(workspace, folder)
    shutil.copytree(extract, copy.root / "extract")
    copy.settings_file.write_text(copy.settings_file.read_text().replace(str(extract), "extract"))
    return copy


def add_newcomers(extract, people, seed):
    """Simulated people whose ids start with NEW, as a further part of each of a biobank's files."""
    new = extract.with_name("newcomers")
    cli("simulate", new, "--people", people, "--seed", seed).succeeded()
    for path in new.glob("*.t*"):
        header, *lines = path.read_bytes().splitlines(keepends=True)
        part = extract / f"{path.stem}_{seed}{path.suffix}"
        part.write_bytes(header + b"".join(b"NEW%d-" % seed + line for line in lines))
    shutil.rmtree(new)
