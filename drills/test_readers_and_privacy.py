"""What other processes, other users and the network see of a run."""

import re
import shutil
import time

import duckdb
import pytest
from faults import contents, logs, readable_by_others, tables_in
from helpers import add_newcomers

from phenotrail import disk


def test_readers_see_the_old_results_or_the_new(built, commands):
    """This process is the reader. A refit changes the models too."""

    def look():
        with duckdb.connect(built.warehouse, read_only=True) as reader:
            return tables_in(reader)

    add_newcomers(built.root / "extract", 20, seed=12)
    page, weights = built.report("t2d"), built.models / "encoder/model.safetensors"
    old = contents(built), disk.file_digest(page), disk.file_digest(weights)
    tables, pages, models, looks = [], set(), set(), 0
    with built.reader() as all_along:
        run = commands.start("run", built.root, "--refit")
        while run.poll() is None:
            tables.append(look())
            for _ in range(200):
                pages.add(disk.file_digest(page))
                models.add(disk.file_digest(weights))
                looks += 1
                time.sleep(0.005)
        assert run.returncode == 0, run.stdout.read()
        assert tables_in(all_along) == old[0]
    new = contents(built), disk.file_digest(page), disk.file_digest(weights)
    assert all(was != now for was, now in zip(old, new, strict=True))
    assert all(seen in (old[0], new[0]) for seen in tables)
    assert (pages, models) == ({old[1], new[1]}, {old[2], new[2]})
    print(f"{len(tables)} reads of every table, and {looks} of the report and the encoder.")


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_whole_run_keeps_to_itself(unbuilt, commands, tmp_path):
    """strace also sees compiled libraries and child processes, which a test in Python cannot."""
    trace = tmp_path / "trace"
    calls = "trace=connect,bind,sendto,sendmsg,sendmmsg,execve"
    strace = ("strace", "--seccomp-bpf", "-f", "-o", trace, "-e", calls)
    output = commands.finish("run", unbuilt.root, under=strace)
    assert "execve(" in trace.read_text()
    addresses = re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', trace.read_text())
    assert set(addresses) <= {"127.0.0.1", "::1"}
    print(f"{len(addresses)} calls named an IP address.")

    assert b"ASSET_MATERIALIZATION" in logs(unbuilt)
    assert b"PERSON-" not in logs(unbuilt) + output.encode() + unbuilt.report("t2d").read_bytes()
    extract = unbuilt.root / "extract"
    assert [p for p in readable_by_others(unbuilt.root) if not p.is_relative_to(extract)] == []
