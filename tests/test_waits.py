"""What keeps the waits short. Times themselves belong to the benchmarks."""

import json
import subprocess
import sys

import numba
import pytest
from helpers import ROOT, cli, copy_of

from phenotrail.ml.quick_umap import umap

HEAVY = {"dagster", "dbt", "numba", "pandas", "scipy", "sklearn", "torch", "vl_convert"}


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, check=True, text=True)


@pytest.mark.parametrize(
    "command", [["--help"], ["sql", "{}", "from results.verdict"], ["run", "{}"]]
)
def test_light_commands_import_no_heavy_library(command, finished, tmp_path):
    root = copy_of(finished, tmp_path).root
    cli("run", root).succeeded()
    script = "from phenotrail.cli import main; main()"
    log = python("-X", "importtime", "-c", script, *(w.format(root) for w in command)).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & HEAVY


def test_importing_umap_compiles_only_what_the_map_needs():
    njit, layouts = numba.njit, umap().layouts
    assert not layouts.optimize_layout_euclidean_single_epoch_adam.signatures
    assert layouts.rdist.signatures
    assert numba.njit is njit


def test_a_benchmark_prints_one_object():
    # On so few series, the optional peers may end in another optimum.
    script = f"""if True:
        import sys
        sys.modules.update(aeon=None, dtaidistance=None)
        sys.path.insert(0, {str(ROOT / "benchmarks")!r})
        import run
        run.main()
    """
    result = json.loads(python("-c", script, "dtw", "--scale=0.005", "--json").stdout)
    assert result["ratio"] == result["peer_seconds"] / result["ours_seconds"]
