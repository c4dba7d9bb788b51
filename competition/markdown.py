"""Rendering of organizers' Markdown.

A few kilobytes of Markdown can expand to gigabytes of HTML, so services render a text once before they store it.
"""

from functools import lru_cache

import nh3
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from scoring import Refused

MAX_BRACKETS = 10_000
MAX_TOKENS = 100_000
MAX_TOTAL_LINK_LENGTH = 1_000_000


def _check_token_count(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    """Raise `Refused` past `MAX_TOKENS`. A table's short rows are padded with empty cells, of three tokens each."""
    if len(state.tokens) > MAX_TOKENS:
        raise Refused("This text has too many paragraphs and table cells: the limit is about 30,000. Shorten it.")
    return False


_PARSER = MarkdownIt().enable(["table", "strikethrough"])
# The table rule runs the terminator rules of "blockquote" at each row.
_PARSER.block.ruler.before("table", "check_token_count", _check_token_count, {"alt": ["blockquote"]})


def _measure_total_link_length(tokens: list[Token]) -> int:
    length = 0
    for token in tokens:
        for child in token.children or ():
            length += sum(len(str(value)) for value in child.attrs.values())
    return length


@lru_cache(64)
def render_markdown(text: str) -> str:
    """Return sanitized HTML. Images are removed, since pages load nothing from other hosts."""
    if text.count("[") + text.count("<") > MAX_BRACKETS:
        raise Refused(f"This text has more than the limit of {MAX_BRACKETS:,} of the signs [ and <. Shorten it.")
    tokens = _PARSER.parse(text)
    if _measure_total_link_length(tokens) > MAX_TOTAL_LINK_LENGTH:
        raise Refused(
            f"This text's links come to more than the limit of {MAX_TOTAL_LINK_LENGTH:,} characters. Remove some."
        )
    html = _PARSER.renderer.render(tokens, _PARSER.options, {})
    return nh3.clean(html, tags=nh3.ALLOWED_TAGS - {"img"})
