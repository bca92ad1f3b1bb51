from phenotrail.workspace import Workspace


def test_modes_are_not_set_through_a_link(tmp_path):
    (site := tmp_path / "site").mkdir()
    (page := site / "index.html").touch()
    page.chmod(0o644)
    (workspace := Workspace(tmp_path / "workspace")).root.mkdir()
    workspace.reports.symlink_to(site)
    workspace.open_to("owner")
    assert page.stat().st_mode & 0o777 == 0o644
