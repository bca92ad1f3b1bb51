import pytest
from helpers import SMALL_SETTINGS, cli

import phenotrail.orchestration  # noqa: F401  Sets the environment that later imports read.
from phenotrail.workspace import Workspace


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    extract = tmp_path_factory.mktemp("simulated") / "extract"
    cli("simulate", extract, "--people", 600, "--seed", 11).succeeded()
    return extract


@pytest.fixture(scope="session")
def small_workspace(tmp_path_factory, simulated):
    """Makes a workspace on the simulated extract, with a tiny encoder."""

    def make():
        root = tmp_path_factory.mktemp("it's a workspace")
        (root / "phenotrail.toml").write_text(SMALL_SETTINGS.format(source=simulated))
        return Workspace.open(root)

    return make


@pytest.fixture(scope="session")
def finished(small_workspace):
    """A workspace after a whole run. Tests that change it take a copy."""
    workspace = small_workspace()
    cli("run", workspace.root).succeeded()
    return workspace
