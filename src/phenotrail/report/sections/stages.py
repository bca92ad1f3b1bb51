"""Disease stages, and the moves between them."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise

from phenotrail.report import charts, palette
from phenotrail.report.blocks import Cell, Section, Table, keyed, present
from phenotrail.report.figure import Figure
from phenotrail.report.palette import Key
from phenotrail.report.results import Results, Row, Rows
from phenotrail.report.wording import count, number, percent, years

_ENTERING = Key("Not yet observed", "#e3e7eb")
_ENDS = {
    "death": Key("Died", palette.INK),
    "end of observation": Key("Observation ended", "#a9b1b9"),
}
# An export withholds deaths more often than other ends, so it cannot set one against the other.
_EITHER_END = Key("Died, or observation ended", palette.INK)
_WITHHELD = Key("Withheld", "#a9b1b9", name="moves, deaths and ends of observation")
_HEIGHT = 340
_LEAST_DRAWN = 0.6

type Node = tuple[float, Key]


def section(results: Results) -> Section:
    lead = (
        "A stage is a region of the space that cases pass through. Stages need not follow each "
        "other, and are no evidence of distinct states."
    )
    return Section("stages", "Stages", present(_flows(results), _stages(results)), lead)


def _stage(results: Results, stage: int) -> Key:
    name = results.table("results.stages").where(stage=stage).first("name")
    return replace(palette.other(stage, f"Stage {stage}", name), shape="square")


def _moves(results: Results) -> Rows:
    return results.table("results.stage_flows")


def typical_course(results: Results, cluster: int) -> Table:
    """The commonest stage at each time point."""
    moves = _moves(results).where(cluster=cluster)
    first = min(moves.distinct("from_years"), default=None)
    present_at: dict[float, Counter[int]] = {}
    for move in moves.having("people"):
        ends = [(move["to_years"], move["to_stage"])]
        if move["from_years"] == first:
            ends.append((first, move["from_stage"]))
        for time, stage in ends:
            if stage is not None and move["people"]:
                present_at.setdefault(time, Counter())[stage] += move["people"]
    observed = {
        row["years_from_index"]: row["people_at_risk"]
        for row in _observed(results).where(cluster=cluster)
    }
    rows: list[list[str | Cell]] = []
    before = None
    for time, people in sorted(present_at.items()):
        everyone = observed.get(time)
        (stage, most), (_, second), *_ = [*people.most_common(), (None, 0)]
        # An export drops small moves, which might add up to another stage's lead.
        if not everyone or most < second + (unlisted := everyone - people.total()):
            continue
        key = _stage(results, stage)
        named = Cell(key.short, key=key) if stage == before else keyed(key)
        share = "≥ " * (unlisted > 0) + percent(min(1, most / everyone))
        rows.append([years(time), named, share])
        before = stage
    caption = "The commonest stage among those observed, and on the map, in each year."
    if results.is_protected:
        caption += " A year is left out if withheld moves could change it."
    return Table("Typical course", caption, ["Year", "Stage", "Share"], rows, moves.sql)


def _observed(results: Results) -> Rows:
    return results.table("results.cluster_paths", "cluster, years_from_index")


def _unlisted(results: Results) -> dict[tuple[float, float], int]:
    """For each step in time, the cases whose move is not listed. Only an export lacks any."""
    listed = _moves(results).having("people", "from_stage")
    observed = _observed(results).having("people_at_risk").by("years_from_index")
    return {
        (start, end): sum(row["people_at_risk"] for row in observed[start])
        - sum(move["people"] for move in listed.where(from_years=start))
        for start, end in pairwise(sorted(observed))
    }


def _flows(results: Results) -> Figure | str | None:
    moves = _moves(results)
    stages = {n: _stage(results, n) for n in results.table("results.stages").distinct("stage")}
    order = [*stages.values(), *_ENDS.values(), _EITHER_END, _WITHHELD, _ENTERING]
    unlisted = {step: people for step, people in _unlisted(results).items() if people > 0}
    exits = dict.fromkeys(_ENDS, _EITHER_END) if unlisted or results.is_protected else _ENDS

    def ends(move: Row) -> tuple[Node, Node]:
        target = exits.get(move["destination"]) or stages[move["to_stage"]]
        source = stages.get(move["from_stage"], _ENTERING)
        return (move["from_years"], source), (move["to_years"], target)

    links: Counter[tuple[Node, Node]] = Counter()
    for move in moves:
        if move["people"] and (move["to_stage"] is None or move["to_stage"] in stages):
            links[ends(move)] += move["people"]
    if not links or not stages:
        return None
    explanation = "A band's width is the number of cases, and its colour the stage that they leave."
    listed = sum(people for ((_, key), _), people in links.items() if key != _ENTERING)
    if (share := listed / (listed + sum(unlisted.values()) or 1)) < _LEAST_DRAWN:
        return "Too many of the moves between stages are withheld for a diagram to be fair."
    if share < 1:
        explanation += (
            f" About {percent(share)} of moves are drawn: the rest are withheld. A move that is "
            "not drawn may be a common one."
        )
    least = min(move["people"] for move in moves if move["people"])
    for (start, end), people in unlisted.items():
        if people >= least:  # less is rounding, and would look like a small count
            links[(start, _WITHHELD), (end, _WITHHELD)] = people
    used = {key for link in links for _, key in link}
    return Figure(
        "stage_flows",
        "Moves between stages",
        explanation,
        moves.sql,
        [_sankey(links, order)],
        [key for key in order if key in used],
    )


def _sankey(links: Counter[tuple[Node, Node]], order: list[Key]) -> charts.Spec:
    def rank(node: Node) -> tuple[float, int]:
        return node[0], order.index(node[1])

    leaving: Counter[Node] = Counter()
    arriving: Counter[Node] = Counter()
    for (source, target), people in links.items():
        leaving[source] += people
        arriving[target] += people
    sizes = leaving | arriving
    times = sorted({time for time, _ in sizes})
    fullest = max(sum(n for (t, _), n in sizes.items() if t == time) for time in times)
    half = (times[-1] - times[0]) / 60

    tops, depth = {}, dict.fromkeys(times, 0.0)
    for node in sorted(sizes, key=rank):
        tops[node] = depth[node[0]]
        depth[node[0]] += sizes[node] + fullest / 40
    nodes = [
        {"x": time - half, "x2": time + half, "y": top, "y2": top + sizes[time, key]}
        | {"color": key.colour, "tooltip": f"{key.label}: {count(sizes[time, key])}"}
        for (time, key), top in tops.items()
    ]
    numbers = [
        {"x": time, "y": top + sizes[time, key] / 2, "text": key.short.removeprefix("Stage ")}
        for (time, key), top in tops.items()
        if key.short.startswith("Stage ") and sizes[time, key] > fullest / 18
    ]
    bands, out, into = [], dict(tops), dict(tops)
    for place, (source, target) in enumerate(sorted(links, key=lambda ends: [*map(rank, ends)])):
        people, left, right = links[source, target], source[0] + half, target[0] - half
        for along, top in (
            (0, out[source]),
            (0.35, out[source]),
            (0.65, into[target]),
            (1, into[target]),
        ):
            bands.append(
                {"x": left + along * (right - left), "y": top, "y2": top + people}
                | {"color": source[1].colour, "detail": place}
                | {"tooltip": f"{source[1].short} to {target[1].short.lower()}: {count(people)}"}
            )
        out[source] += people
        into[target] += people
    layers = [
        charts.layer("area", bands, interpolate="basis", opacity=0.4, orient="vertical"),
        charts.layer("rect", nodes),
        charts.layer(
            "point", ({"x": n["x"], "y": n["y"]} for n in numbers), color="white", size=190
        ),
        charts.layer("text", numbers, dy=1),
    ]
    y = charts.hidden(max(depth.values()), 0)
    return charts.panel(layers, charts.ticked_axis(times), y, width=760, height=_HEIGHT)


def _stages(results: Results) -> Table:
    rows = results.table("results.stages")
    return Table(
        "The stages",
        "Each is named after the conditions that set it apart.",
        ["Stage", "Cases ever in it", "Mean years from the index date"],
        [
            [
                keyed(_stage(results, row["stage"])),
                count(row["people"]),
                number(row["mean_years"], 1),
            ]
            for row in rows
        ],
        rows.sql,
    )
