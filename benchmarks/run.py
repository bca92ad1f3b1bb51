"""Time phenotrail beside its peer, on the same work and threads, and check that they agree."""

import argparse
import contextlib
import json
import sys
from importlib import import_module

# Each is imported only when it runs, as they need different libraries.
BENCHMARKS = {
    "train": "encoder.train",
    "embed": "encoder.embed",
    "dtw": "dtw.short",
    "dtw-long": "dtw.long",
    "study": "study.run",
    "ingest": "ingest.run",
    "dmnn": "dmnn.run",
    "whole-job": "whole_job.run",
    "refresh": "refresh.run",
    "waits": "waits.run",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=BENCHMARKS)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--seed", type=int, default=100, help="of the made-up data")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of the work")
    given = parser.parse_args()
    module, function = BENCHMARKS[given.name].split(".")
    with contextlib.redirect_stdout(sys.stderr):
        result = getattr(import_module(module), function)(given.seed, given.scale)
    result = {"name": given.name, "seed": given.seed, "scale": given.scale, **result}
    print(json.dumps(result) if given.json else "\n".join(lines(result)))


def lines(figures: dict, indent: str = "") -> list[str]:
    found = []
    for name, value in figures.items():
        if isinstance(value, dict):
            found += [f"{indent}{name}", *lines(value, indent + "  ")]
        else:
            shown = f"{value:.4g}" if isinstance(value, float) else value
            found.append(f"{indent + name:<48}{shown}")
    return found


if __name__ == "__main__":
    main()
