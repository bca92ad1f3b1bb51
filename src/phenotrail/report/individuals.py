"""The only module that reads tables with a row per person. An export has none of them."""

import base64
import zlib
from importlib.resources import files
from typing import Any

import numpy as np

from phenotrail import database
from phenotrail.report.results import Results, Rows

# These two bound the page's size, whatever the cohort's.
MOST_CASES = 25_000
_MOST_ONSETS = 3_000_000
_STEPS = 2**12 - 1
_PER_DOUBLING = 20

_CASES = f"""
    select person_id, any_value(cluster) as cluster, any_value(severity) as severity,
        -- Their order must say nothing of their ids.
        row_number() over (order by hash(list(u1 order by years_from_index)), person_id)
            - 1 as place
    from results.clusters join results.trajectories using (study, person_id)
    where study = $name
    group by person_id
    qualify place < {MOST_CASES}
"""
_MARKERS = f"""
    select marker_type, vocabulary, marker, description, theme,
        row_number() over strongest - 1 as marker_place
    from results.correlations
    where study = $name
    window strongest as (order by l2_norm desc, marker_type, vocabulary, marker)
    qualify sum(n_people) over strongest
        * least(1, {MOST_CASES} / (select count(*) from results.clusters where study = $name))
        <= {_MOST_ONSETS}
    order by marker_place
"""
_ONSETS = """
    with cases as (
        select place, person_id, person_key, index_date
        from ({cases}) join cohort.members using (person_id)
        where study = $name
    ),
    markers as ({markers}),
    targets as (
        select codes.code_id, if(codes.kind = 'drug', 'drug', 'condition') as marker_type,
            coalesce(map.target_vocabulary, codes.vocabulary) as vocabulary,
            coalesce(map.target_code, codes.clean_code) as marker
        from (
            select *, vocabulary as named_in, code as named from core.codes
            union all
            select *, 'drug_name', description from core.codes where kind = 'drug'
        ) as codes
        left join core.code_map as map on named_in = map.vocabulary and named = map.code
        where codes.kind in ('diagnosis', 'drug', 'unknown')
        -- A code counts as one marker: its most specific.
        qualify rank() over (
            partition by code_id
            order by list_position(['icd10', 'atc', 'ingredient', 'bnf'], map.target_vocabulary)
        ) = 1
    ),
    firsts as (
        select marker_place, person_key, min(event_date) as onset
        from core.records
        join (targets join markers using (marker_type, vocabulary, marker)) using (code_id)
        semi join cases using (person_key)
        group by all
        union all
        select marker_place, person_key, min(event_date)
        from core.measurements
        semi join cases using (person_key)
        join read_csv({bands}) as bands using (measure)
        join markers on bands.marker = markers.marker and marker_type = 'measurement'
        where value >= at_least or value < below
        group by all
    )
    select marker_place::integer as marker, place::integer as place, onset - index_date as days
    from firsts join cases using (person_key)
"""
_POINTS = """
    select place, years_from_index, u1, u2, cluster, coalesce(severity, 1) as severity
    from ({cases}) join results.trajectories using (person_id)
    where study = $name and is_observed
"""


def density(results: Results) -> Rows:
    """Cells of the map, each with the cases who are ever in it."""
    return results.table("results.map_density") or results.rows("""
        with points as (
            select person_id, u1::double as u1, u2::double as u2
            from results.embeddings join cohort.members using (study, person_id)
            where study = $name and is_case
        ),
        cell as (
            select greatest(max(u1) - min(u1), 1e-3) / 48 as width,
                greatest(max(u2) - min(u2), 1e-3) / 32 as height
            from points
        )
        select round(points.u1 / width) * width as u1, round(points.u2 / height) * height as u2,
            width, height, count(distinct person_id) as people
        from points, cell
        group by all
        order by all
    """)


def severity_bands(results: Results) -> Rows:
    return results.table("results.severity_bands") or results.rows("""
        select cluster, 2 ** (floor(2 * log2(severity)) / 2) as severity_from,
            2 ** (floor(2 * log2(severity) + 1) / 2) as severity_to, count(*) as people
        from results.clusters
        where study = $name and severity > 0
        group by all
        order by all
    """)


def tsne(results: Results) -> Rows:
    return results.table("subgroups.tsne")


def points(results: Results) -> dict[str, Any] | None:
    """Each case's place at each time point and the first at which they have each marker."""
    bands = database.literal(str(files("phenotrail.code_lists") / "measure_bands.csv"))
    if not results.can_answer(_CASES + _MARKERS + _ONSETS):
        return None
    seen, onsets = (
        results.connection.execute(
            results.sql(query.format(cases=_CASES, markers=_MARKERS, bands=bands))
        ).fetchnumpy()
        for query in (_POINTS, _ONSETS)
    )
    if not len(seen["place"]):
        return None
    times, when = np.unique(seen["years_from_index"], return_inverse=True)
    cases, markers = int(seen["place"].max()) + 1, results.rows(_MARKERS)

    # A coordinate of 0 is a time at which the case was not observed.
    coordinates, bounds = np.zeros((2, len(times), cases), "<u2"), []
    for steps, values in zip(coordinates, (seen["u1"], seen["u2"]), strict=True):
        low, high = float(values.min()) - 1e-3, float(values.max()) + 1e-3
        steps[when, seen["place"]] = 1 + np.rint((values - low) / (high - low) * (_STEPS - 1))
        bounds.append([low, high])
    cluster, severity = np.zeros(cases, "u1"), np.zeros(cases, "i1")
    cluster[seen["place"]] = seen["cluster"]
    severity[seen["place"]] = np.rint(_PER_DOUBLING * np.log2(seen["severity"].clip(0.02, 50)))

    first = np.searchsorted(np.rint(times * 365.25), onsets["days"])
    order = np.lexsort((onsets["place"], onsets["marker"]))
    order = order[first[order] < len(times)]
    # Gaps between places pack better than the places do. The page adds them up, modulo 2^16.
    gaps = np.diff(onsets["place"][order], prepend=0).astype("<u2")
    return {
        "cases": cases,
        "times": times.tolist(),
        "bounds": bounds,
        "steps": _STEPS,
        "severitySteps": _PER_DOUBLING,
        "markers": [
            {"type": m["marker_type"], "name": m["description"], "code": m["marker"]}
            | {"theme": m["theme"]}
            for m in markers
        ],
        "onsetCounts": np.bincount(onsets["marker"][order], minlength=len(markers)).tolist(),
        "packed": {
            "coordinates": _packed(coordinates),
            "cluster": _packed(cluster),
            "severity": _packed(severity),
            "onsetGaps": _packed(gaps),
            "onsetTimes": _packed(first[order].astype("<u2")),
        },
    }


def _packed(values: np.ndarray) -> str:
    return base64.b64encode(zlib.compress(values.tobytes(), 1)).decode()
