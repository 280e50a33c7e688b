"""Networks from tables: edge lists, measured links and adjacency matrices."""

import re
from dataclasses import replace

import numpy as np
lazy from scipy.sparse import coo_array

from sensornet.core.arrays import Array
from sensornet.errors import InputError, listed
from sensornet.readers.cells import is_number
from sensornet.readers.graph_file import GraphFile
from sensornet.readers.ids import natural_order, near_twins
from sensornet.readers.link_blocks import refuse_blocks
from sensornet.readers.table import Table
from sensornet.readers.tables import decode, is_workbook, read_table

_ID = r"(?:[ _-]?(?:node|id|mote))*"
_SENDER = rf"(source|src|from|sender|tx|start|u|i|(node|id|endnodes|n)[ _-]?[1a]){_ID}"
_RECEIVER = (
    rf"(target|dst|dest|destination|to|receiver|rx|end|v|j|(node|id|endnodes|n)[ _-]?[2b]){_ID}"
)
_CHANCE = r"p|prr|pdr|.*(prob|deliver|success|reception).*"
_LOSS = r".*(loss|lost|drop|error|fail).*"


def read_link_table(
    content: bytes, form: str | None, directed: bool, sheet: str | int | None = None
) -> GraphFile:
    if not is_workbook(content) and not content.lstrip().startswith(b"{"):
        # networkx ends each line of an edge list with a dict, and calls a grid's nodes (0, 1).
        text = re.sub(r"(?m) \{.*\}$", "", decode(content))
        text = re.sub(r'\(\d+(?:, \d+)+\)(?!")', r'"\g<0>"', text)
        if form != "adjacency":
            refuse_blocks(text, is_told=form is not None)
        content = text.encode()
    table = read_table(content, sheet=sheet)
    if table.header is None:
        # Above ids that are words too, only its names give a header away.
        headed = table.with_first_row_as_header()
        if headed.matching(_SENDER) and headed.matching(_RECEIVER):
            table = headed
    if not len(table):
        raise InputError("has a header but no rows")
    if table.width < 2:
        raise InputError("has one column; give each link a line with the ids of its two ends")
    match form or _form(table):
        case "adjacency":
            return _adjacency(table, directed)
        case "links":
            return _measured(table)
    names, edges = _ends(table)
    notes = table.notes + near_twins(names)
    if table.header and not (table.matching(_SENDER) and table.matching(_RECEIVER)):
        notes.append(
            f"{listed(table.header)} was taken for a header; if it is a link, add one above"
        )
    if table.width > 2:
        notes.append("columns besides the two ends of each link are not used")
    return GraphFile(nodes=len(names), names=names, edges=edges, directed=directed, notes=notes)


def _form(table: Table) -> str:
    is_named = bool(table.matching(_SENDER) and table.matching(_RECEIVER))
    if not is_named and (matrix := _square(table)) is not None:
        cells = {cell.strip() for column in matrix.columns for cell in column}
        if table.width > 3 or all(re.fullmatch(r"[01]([.,]0*)?(e\+00)?", c) for c in cells):
            return "adjacency"
        if matrix.width == table.width == 3 and all(map(is_number, cells)):
            raise InputError(
                "may be a matrix or three links; set network.format to 'adjacency', 'edges' or "
                "'links'"
            )
    if not is_named and table.width > 3 and is_number(table.cell(0, 3)):
        raise InputError(
            f"has {len(table)} rows of {table.width} columns, so it is no adjacency matrix; for a "
            "list of links, set network.format = 'edges'"
        )
    if table.matching(_CHANCE) or table.matching(_LOSS):
        return "links"
    if table.width == 3 and not table.header and is_number(table.cell(0, 2)):
        third = table.numbers(2)
        if (third < 1).any() and not ((third < 0) | (third > 1)).any():
            raise InputError(
                "its third column may be weights or delivery probabilities; set network.format = "
                "'edges' to ignore it, or 'links' for rows of sender, receiver and probability"
            )
    return "edges"


def _end_columns(table: Table) -> list[int]:
    named = table.matching(_SENDER)[:1] + table.matching(_RECEIVER)[:1]
    if len(named) == 2:
        return named
    # An unnamed first column is the index that pandas and R write.
    return [1, 2] if table.width > 2 and table.unnamed() == [0] else [0, 1]


def _ends(table: Table) -> tuple[list[str], Array]:
    """The ids in natural order, so that the order of the rows does not matter, and the pairs."""
    ids, ends = table.ids(*_end_columns(table))
    names = natural_order(ids)
    place = {name: index for index, name in enumerate(names)}
    return names, np.array([place[name] for name in ids])[ends]


def _measured(table: Table) -> GraphFile:
    others = sorted(set(range(table.width)) - {*_end_columns(table), *table.unnamed()})
    if not others:
        raise InputError("has two columns; give sender, receiver and delivery probability")
    column = (table.matching(_CHANCE) or table.matching(_LOSS) or others)[0]
    if column in table.matching(_LOSS):
        raise InputError(
            f"column {column + 1} is named as a loss; give the chance of delivery, 1 minus that"
        )
    chances = table.numbers(column)
    if (wrong := (chances < 0) | (chances > 1)).any():
        raise table.fault(int(wrong.argmax()), column, "is not a probability from 0 to 1")
    notes, lacking = list(table.notes), np.isnan(chances)
    if lacking.all():
        raise InputError("has no probabilities; give sender, receiver and delivery probability")
    if lacking.any():
        lines = listed([str(line) for line in table.lines[lacking]])
        notes.append(f"left out for lack of a probability: line {lines}")
    names, edges = _ends(table.rows(~lacking))
    notes += near_twins(names)
    # Several rows for one link are repeated measurements.
    edges, rows = np.unique(edges, axis=0, return_inverse=True)
    chances = np.bincount(rows.ravel(), chances[~lacking]) / np.bincount(rows.ravel())
    live = edges[chances > 0]
    directed = not np.array_equal(live, np.unique(live[:, ::-1], axis=0))
    return GraphFile(
        nodes=len(names), names=names, edges=edges, delivery=chances, directed=directed, notes=notes
    )


def _square(table: Table) -> Table | None:
    """The matrix inside any row and column of ids, which become its header."""
    first = table.row(0)
    down = [cell.strip() for cell in table.columns[0][1:]]
    # Ids that are numbers look like one more row, under an empty corner or above nothing.
    has_corner = not is_number(first[0]) and first[1:] == down and len(set(down)) == len(down)
    if table.header is None and (has_corner or len(table) == table.width + 1 > 4):
        table = table.with_first_row_as_header()
    if table.width == len(table) + 1:
        names = [cell.strip() for cell in table.columns[0]]
        if table.header is None and any(map(is_number, names)):
            return None
        if table.header and table.header[1:] != names and set(table.header[1:]) == set(names):
            raise InputError("its rows and columns name the nodes in different orders; sort them")
        return replace(table, header=names, columns=table.columns[1:])
    if table.header and len(set(table.header)) < len(table.header):
        return None
    return table if table.width == len(table) else None


def _adjacency(table: Table, directed: bool) -> GraphFile:
    square = _square(table)
    if square is None:
        raise InputError(f"has {len(table)} rows of {table.width} columns; it must be square")
    matrix = np.column_stack([square.numbers(column) for column in range(square.width)])
    graph_file = from_matrix(np.nan_to_num(matrix), directed)
    return graph_file.model_copy(
        update={"names": square.header, "notes": table.notes + graph_file.notes}
    )


def from_matrix(matrix: Array, directed: bool) -> GraphFile:
    """From a dense or sparse matrix, in which entry (i, j) is not 0 if i sends to j."""
    entries = coo_array(matrix)
    if np.iscomplexobj(entries.data):
        raise InputError("is complex, and complex values are not supported")
    used = (entries.data != 0) & (entries.row != entries.col)
    edges = np.column_stack([entries.row, entries.col])[used].astype(np.int64)
    values = entries.data[used]
    if (wrong := ~np.isfinite(values) | (values < 0)).any():
        row, column = edges[wrong.argmax()] + 1
        raise InputError(
            f"row {row}, column {column} is {values[wrong.argmax()]}; give 1 for a link and 0 "
            "for none"
        )
    nodes, upper = matrix.shape[0], edges[:, 0] < edges[:, 1]
    one_way = ~np.isin(edges @ [nodes, 1], edges @ [1, nodes])
    if not directed and one_way.any() and upper.any() and not upper.all():
        row, column = edges[one_way.argmax()] + 1
        raise InputError(
            f"is not symmetric: row {row}, column {column} has a link with none back; mend it, "
            "or set network.directed = true if each row lists whom a node sends to"
        )
    notes = []
    if (values != 1).any():
        notes.append("any entry other than 0 is a link; its size is not used")
    return GraphFile(nodes=nodes, edges=edges, directed=directed, notes=notes)
