"""Laying out a table within the text block of LaTeX's `article` class, with no package but booktabs.

LaTeX does not fit a `tabular` to the page, so this module estimates the widths of Computer Modern text. It wraps
headers and names, then reduces the font size, and as a last resort splits the table into several tabulars.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

TEXT_WIDTH_POINTS = 345
"""That of `article` at 10 pt, the narrowest."""
COLUMN_PADDING_POINTS = 3
MAX_LINES_PER_TABULAR = 44
BOLD_WIDTH_FACTOR = 1.15

CHARACTER_WIDTHS_EM = {
    **dict.fromkeys("il.,:;'!|[]", 0.3),
    **dict.fromkeys(" fj-", 0.36),
    **dict.fromkeys("rst()I", 0.42),
    **dict.fromkeys("cez", 0.48),
    **dict.fromkeys("0123456789ago–", 0.535),
    **dict.fromkeys("bdhknpquvxy", 0.59),
    **dict.fromkeys("wABCDEFGHJKLNOPQRSTUVXYZ", 0.83),
    **dict.fromkeys("m%", 0.89),
}
"""Upper bounds at 8 pt, where characters are widest relative to the font size."""
DEFAULT_CHARACTER_WIDTH_EM = 1.1

ESCAPES = str.maketrans(
    {
        **{character: rf"\{character}" for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",  # The default font encoding has no \textquotedbl.
        "≤": r"$\leq$",
        # At the start of a line, these would be parsed as arguments of the preceding line break.
        "[": "{[}",
        "*": "{*}",
    }
)


class Style(NamedTuple):
    font_size_points: int
    name_width_em: float


STYLES = (Style(9, 16), Style(9, 11), Style(8, 11), Style(8, 8), Style(8, 6))
"""In order of preference."""
SPLIT_TABLE_STYLE = Style(8, 11)


class Cell(NamedTuple):
    text: str
    is_bold: bool = False


@dataclass(frozen=True)
class Column:
    title: str
    cells: Sequence[Cell]
    is_numeric: bool = True
    """Numbers are aligned right and never wrapped."""


@dataclass(frozen=True)
class RenderedColumn:
    alignment: str
    width_points: float
    header: str
    cells: list[str]
    line_counts: list[int]


def escape_latex(text: str) -> str:
    """Escape `text`, and separate repeated hyphens, commas and apostrophes, which TeX would set as ligatures."""
    return re.sub(r"([-,'])(?=\1)", r"\1{}", text.translate(ESCAPES))


def format_table(key_columns: Sequence[Column], value_columns: Sequence[Column]) -> str:
    """Return the table as one tabular if it fits a page, or else as several that each repeat `key_columns`."""
    for style in STYLES:
        column_groups = _group_columns(key_columns, value_columns, style)
        if len(column_groups) == 1:
            break
    else:
        style = SPLIT_TABLE_STYLE
        column_groups = _group_columns(key_columns, value_columns, style)

    tabulars = []
    for columns in column_groups:
        for row_indices in _group_rows(columns):
            tabulars.append(_format_tabular(columns, row_indices))
    font = rf"\fontsize{{{style.font_size_points}}}{{{style.font_size_points + 2}}}\selectfont"
    padding = rf"\setlength{{\tabcolsep}}{{{COLUMN_PADDING_POINTS}pt}}"
    body = "\\par\\bigskip\n".join(tabulars)
    return f"\\begingroup{font}{padding}%\n{body}\\endgroup\n"


def _group_columns(
    key_columns: Sequence[Column], value_columns: Sequence[Column], style: Style
) -> list[list[RenderedColumn]]:
    """Render the columns, and divide them into groups that fit the text width."""
    rendered_keys = [_render_column(column, style) for column in key_columns]
    groups: list[list[RenderedColumn]] = []
    for column in value_columns:
        rendered_column = _render_column(column, style)
        if groups and _get_tabular_width([*groups[-1], rendered_column]) <= TEXT_WIDTH_POINTS:
            groups[-1].append(rendered_column)
        else:
            groups.append([*rendered_keys, rendered_column])
    return groups


def _get_tabular_width(columns: Sequence[RenderedColumn]) -> float:
    padding = 2 * COLUMN_PADDING_POINTS * (len(columns) - 1)
    return padding + sum(column.width_points for column in columns)


def _group_rows(columns: Sequence[RenderedColumn]) -> list[list[int]]:
    """Divide the row indices into groups that fit the text height."""
    groups: list[list[int]] = [[]]
    line_count = 0
    for index in range(len(columns[0].cells)):
        row_line_count = max(column.line_counts[index] for column in columns)
        if line_count + row_line_count > MAX_LINES_PER_TABULAR:
            groups.append([])
            line_count = 0
        groups[-1].append(index)
        line_count += row_line_count
    return groups


def _format_tabular(columns: Sequence[RenderedColumn], row_indices: Sequence[int]) -> str:
    alignments = "".join(column.alignment for column in columns)
    lines = [rf"\noindent\begin{{tabular}}{{@{{}}{alignments}@{{}}}}", r"\toprule"]
    lines.append(" & ".join(column.header for column in columns) + r" \\")
    lines.append(r"\midrule")
    for index in row_indices:
        lines.append(" & ".join(column.cells[index] for column in columns) + r" \\")
    lines += [r"\bottomrule", r"\end{tabular}%", ""]
    return "\n".join(lines)


def _render_column(column: Column, style: Style) -> RenderedColumn:
    alignment = "r" if column.is_numeric else "l"
    cells = []
    line_counts = []
    width_em = 0.0
    for cell in column.cells:
        if column.is_numeric:
            lines = [cell.text]
            source = cell.text.replace("–", "--")
        else:
            lines = _wrap_text(cell.text, style.name_width_em)
            source = _stack_lines(lines, alignment, "t")
        cell_width_em = max(_estimate_width(line) for line in lines)
        if cell.is_bold:
            source = rf"\textbf{{{source}}}"
            cell_width_em *= BOLD_WIDTH_FACTOR
        cells.append(source)
        line_counts.append(len(lines))
        width_em = max(width_em, cell_width_em)

    header_lines = _wrap_header(column.title, width_em)
    width_em = max(width_em, *(_estimate_width(line) for line in header_lines))
    header = _stack_lines(header_lines, alignment, "b")
    return RenderedColumn(alignment, width_em * style.font_size_points, header, cells, line_counts)


def _wrap_header(title: str, cell_width_em: float) -> list[str]:
    """Wrap `title` at spaces to the width of its cells, or to that of its longest word."""
    longest_word_em = max((_estimate_width(word) for word in title.split()), default=0)
    word_width_em = min(longest_word_em, SPLIT_TABLE_STYLE.name_width_em)
    return _wrap_text(title, max(cell_width_em, word_width_em))


def _wrap_text(text: str, max_width_em: float) -> list[str]:
    lines: list[str] = []
    for word in text.split():
        if lines and _estimate_width(f"{lines[-1]} {word}") <= max_width_em:
            lines[-1] += f" {word}"
        else:
            lines += _split_word(word, max_width_em)
    return lines or [""]


def _split_word(word: str, max_width_em: float) -> Iterator[str]:
    """Yield parts of `word` that fit `max_width_em`. A part ends after a hyphen, underscore or slash if it has one."""
    while len(word) > 1 and _estimate_width(word) > max_width_em:
        length = 1
        while _estimate_width(word[: length + 1]) <= max_width_em:
            length += 1
        separator_index = max(word.rfind(separator, 1, length) for separator in "-_/")
        if separator_index > 0:
            length = separator_index + 1
        yield word[:length]
        word = word[length:]
    yield word


def _stack_lines(lines: Sequence[str], alignment: str, vertical_alignment: str) -> str:
    source = r"\\".join(escape_latex(line) for line in lines)
    if len(lines) == 1:
        return source
    return rf"\begin{{tabular}}[{vertical_alignment}]{{@{{}}{alignment}@{{}}}}{source}\end{{tabular}}"


def _estimate_width(text: str) -> float:
    return sum(CHARACTER_WIDTHS_EM.get(character, DEFAULT_CHARACTER_WIDTH_EM) for character in text)
