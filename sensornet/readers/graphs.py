"""Networks from GraphML, GML and MATLAB files, and the choice of reader."""

import io
import re
import unicodedata
from pathlib import PurePath
from typing import Any, Literal

import numpy as np
lazy import networkx
lazy from scipy.io import loadmat

from sensornet.core.arrays import Array
from sensornet.errors import InputError, listed, suggest
from sensornet.readers.files import without_gz
from sensornet.readers.graph_file import GraphFile
from sensornet.readers.link_tables import from_matrix, read_link_table
from sensornet.readers.tables import decode

Format = Literal["graphml", "gml", "mat", "edges", "links", "adjacency"]

_SUFFIXES: dict[str, Format] = {
    ".graphml": "graphml",
    ".xml": "graphml",
    ".gml": "gml",
    ".mat": "mat",
}
# A node's own coordinates come before its place in a drawing.
_AXES = (("x", "y"), ("longitude", "latitude"), ("lon", "lat"), ("graphics.x", "graphics.y"))


def format_of(name: str, given: Format | None) -> Format | None:
    """None for a table whose shape must tell."""
    by_suffix = _SUFFIXES.get(PurePath(without_gz(name)).suffix.lower())
    return by_suffix if given is None or (given, by_suffix) == ("adjacency", "mat") else given


def read_graph(
    content: bytes,
    form: Format | None,
    directed: bool,
    variable: str | None,
    sheet: str | int | None,
) -> GraphFile:
    if form == "mat":
        return from_matrix(_matlab_matrix(content, variable), directed)
    if form not in ("graphml", "gml"):
        return read_link_table(content, form, directed, sheet)
    try:
        if form == "graphml":
            drawn = networkx.read_graphml(io.BytesIO(content))
        else:
            # Files have parallel links without declaring them, which networkx would refuse.
            text = re.sub(r"(?m)^\s*graph\s*\[", r"\g<0> multigraph 1 ", decode(content), count=1)
            drawn = networkx.parse_gml(text, label=None)
    except InputError:
        raise
    except Exception as error:  # The parsers raise errors of many kinds.
        name = "GraphML" if form == "graphml" else "GML"
        raise InputError(f"is not valid {name}: {str(error)[:200]}") from None
    return _from_networkx(drawn, directed)


def _from_networkx(drawn: Any, directed: bool) -> GraphFile:
    if not len(drawn):
        raise InputError("has no nodes")
    place = {node: index for index, node in enumerate(drawn)}
    keys = [_attributes(data) for _, data in drawn.nodes(data=True)]
    names = [_one_line(node) for node in drawn]
    labels = [_one_line(data.get("label", data.get("name", ""))) for data in keys]
    places = {axes: np.array([_position(data, axes) for data in keys]) for axes in _AXES}
    axes = max(_AXES, key=lambda axes: np.isfinite(places[axes]).sum())
    positions = places[axes] if np.isfinite(places[axes]).any() else None
    edges = np.array([(place[a], place[b]) for a, b in drawn.edges()], np.int64).reshape(-1, 2)
    return GraphFile(
        nodes=len(names),
        names=names,
        labels=labels if any(labels) and labels != names else None,
        edges=edges if drawn.is_directed() else np.concatenate([edges, edges[:, ::-1]]),
        directed=directed or drawn.is_directed(),
        positions=positions,
        is_geographic=positions is not None and axes[0].startswith("lon"),
    )


def _attributes(data: dict[str, Any]) -> dict[str, Any]:
    """By their names in lower case, with those of GML's `graphics` as `graphics.x` and so on."""
    found = {key.lower(): value for key, value in data.items()}
    if isinstance(graphics := found.get("graphics"), dict):
        found |= {f"graphics.{key.lower()}": value for key, value in graphics.items()}
    return found


def _position(attributes: dict[str, Any], axes: tuple[str, str]) -> Array:
    try:
        # yEd's coordinates come as text.
        position = np.array([float(attributes[axis]) for axis in axes])
    except KeyError, TypeError, ValueError, OverflowError:
        return np.full(2, np.nan)
    return position if (abs(position) < 1e300).all() else np.full(2, np.nan)


def _one_line(value: object) -> str:
    text = unicodedata.normalize("NFC", " ".join(str(value).split()))
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "", text)


def _matlab_matrix(content: bytes, variable: str | None) -> Any:
    try:
        found = loadmat(io.BytesIO(content), simplify_cells=True, spmatrix=False)
    except NotImplementedError:
        raise InputError(
            "is in MATLAB's v7.3 format; save it again with save(..., '-v7')"
        ) from None
    except Exception as error:  # The reader raises errors of many kinds.
        raise InputError(f"is not a MATLAB file: {error}") from None
    squares = _square_matrices(found)
    if variable is None:
        # A matrix that was saved by itself comes before those inside structs.
        squares = {name: matrix for name, matrix in squares.items() if "." not in name} or squares
    if not squares:
        raise InputError("holds no square matrix; for a graph G, save A = adjacency(G)")
    if variable is None and len(squares) > 1:
        raise InputError(
            f"holds the matrices {listed(list(squares))}; name one in network.variable"
        )
    if variable is not None and variable not in squares:
        raise InputError(f"holds no square matrix {variable!r}; {suggest(variable, squares)}")
    return squares[variable or next(iter(squares))]


def _square_matrices(variables: dict[str, Any]) -> dict[str, Any]:
    """By their names, such as `A` or, inside a struct, `G.W`."""
    squares: dict[str, Any] = {}
    for name, value in variables.items():
        if isinstance(value, dict):
            squares |= {f"{name}.{key}": found for key, found in _square_matrices(value).items()}
        elif (
            getattr(value, "ndim", 0) == 2
            and value.shape[0] == value.shape[1] > 1
            and value.dtype.kind in "biufc"
        ):
            squares[name] = value
    return squares
