"""Rewriting a page of the site so that it works from disk."""

from collections.abc import Callable
from html import escape
from html.parser import HTMLParser

type Attributes = dict[str, str | None]
type LinkRewriter = Callable[[str], str | None]
"""Returns the replacement for a URL on the page, or None if its target is not archived."""

SERVER_ONLY_CLASS = "online"
"""The CSS class with which a template marks an element that is useless without the server."""
SERVER_ONLY_ELEMENTS = {("div", "account"), ("details", "filter")}
"""Further such elements, by tag and class."""


def make_page_static(html: str, rewrite_link: LinkRewriter) -> str:
    """Return `html` without forms. A broken link is removed from a menu, and elsewhere replaced by its text."""
    rewriter = _PageRewriter(rewrite_link)
    rewriter.feed(html)
    rewriter.close()
    return "".join(rewriter.output)


def _requires_server(tag: str, attributes: Attributes) -> bool:
    if tag == "form":
        return True
    if tag == "script" and "htmx" in (attributes.get("src") or ""):
        return True
    class_names = (attributes.get("class") or "").split()
    return any(name == SERVER_ONLY_CLASS or (tag, name) in SERVER_ONLY_ELEMENTS for name in class_names)


def _format_start_tag(tag: str, attributes: Attributes) -> str:
    parts = [tag]
    for name, value in attributes.items():
        parts.append(name if value is None else f'{name}="{escape(value)}"')
    return f"<{' '.join(parts)}>"


class _PageRewriter(HTMLParser):
    def __init__(self, rewrite_link: LinkRewriter) -> None:
        super().__init__()
        self.output: list[str] = []
        self._rewrite_link = rewrite_link
        self._is_inside = {"nav": False, "thead": False}
        self._skipped_tags: list[str] = []
        """The tag of the element that is being removed, once for each level of nesting."""
        self._is_inside_broken_link = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        if self._skipped_tags:
            if tag == self._skipped_tags[0]:
                self._skipped_tags.append(tag)
        elif _requires_server(tag, attributes):
            self._skipped_tags.append(tag)
        elif (rewritten_attributes := self._rewrite_urls(attributes)) is not None:
            if tag in self._is_inside:
                self._is_inside[tag] = True
            self.output.append(_format_start_tag(tag, rewritten_attributes))
        elif tag == "a" and self._is_inside["nav"]:
            self._skipped_tags.append(tag)
        elif tag == "a":
            self._is_inside_broken_link = True

    def _rewrite_urls(self, attributes: Attributes) -> Attributes | None:
        """Return `attributes` with their URLs rewritten, or None if one has no target in the archive."""
        rewritten_attributes = dict(attributes)
        for name in attributes.keys() & {"href", "src"}:
            if self._is_inside["thead"]:
                return None  # These links sort the table.
            url = self._rewrite_link(attributes[name] or "")
            if url is None:
                return None
            rewritten_attributes[name] = url
        return rewritten_attributes

    def handle_endtag(self, tag: str) -> None:
        if self._skipped_tags:
            if tag == self._skipped_tags[0]:
                self._skipped_tags.pop()
        elif tag == "a" and self._is_inside_broken_link:
            self._is_inside_broken_link = False
        else:
            if tag in self._is_inside:
                self._is_inside[tag] = False
            self.output.append(f"</{tag}>")

    def handle_data(self, data: str) -> None:
        if not self._skipped_tags:
            self.output.append(escape(data, quote=False))

    def handle_decl(self, decl: str) -> None:
        self.output.append(f"<!{decl}>")
