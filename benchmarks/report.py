"""The CPU time and size of a study's report, in a fresh process, imports included.

python benchmarks/report.py WORKSPACE [STUDY]
"""

import sys
import time

import phenotrail
from phenotrail import report

if __name__ == "__main__":
    with phenotrail.open(sys.argv[1]).reader() as reader:
        study = report.chosen_study(reader, next(iter(sys.argv[2:]), None))
        page = report.study_page(reader, study)
        written = time.process_time()
        report.previews(reader, study)
    print(f"Page: {len(page.encode()) / 1e6:.1f} MB in {written:.2f} s of CPU.")
    print(f"Dagster's pictures: {time.process_time() - written:.2f} s more.")
