"""Colours that colour-blind readers can tell apart, each with a shape for black-and-white print."""

from dataclasses import dataclass

INK, GREY, PALE = "#1d2730", "#7d8791", "#cfd5db"
# After Okabe and Ito. Nothing but a cluster gets these.
_CLUSTERS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"),
    *("#56b4e9", "#000000", "#b8ad00", "#6a3d9a", "#7a4b12"),
)
# Paul Tol's muted colours, for themes, stages and outcome subgroups.
_OTHERS = (
    *("#332288", "#44aa99", "#cc6677", "#999933", "#88ccee"),
    *("#882255", "#ddcc77", "#117733", "#aa4499"),
)
_SHAPES = (
    *("circle", "square", "triangle-up", "diamond"),
    *("triangle-down", "cross", "triangle-right"),
)


@dataclass(frozen=True)
class Key:
    """How one thing looks, and what it is called, in every figure and table."""

    short: str
    colour: str
    shape: str = "square"
    name: str | None = None

    @property
    def label(self) -> str:
        return f"{self.short}: {self.name}" if self.name else self.short


def cluster(number: int, short: str, name: str | None = None) -> Key:
    return _key(_CLUSTERS, number, short, name)


def other(number: int, short: str, name: str | None = None) -> Key:
    return _key(_OTHERS, number, short, name)


def subgroup(number: int) -> Key:
    return other(number, f"Subgroup {number}")


def _key(colours: tuple[str, ...], number: int, short: str, name: str | None) -> Key:
    # An export puts the number in place of a name that it withholds.
    own = None if name == short else name
    return Key(short, colours[number % len(colours)], _SHAPES[number % len(_SHAPES)], own)
