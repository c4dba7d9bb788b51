"""Rendering an archive's pages. They are the site's responses to an anonymous user, so they show nothing hidden."""

import posixpath
from collections.abc import Container, Iterator
from functools import cache
from urllib.parse import urljoin, urlsplit

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.test import RequestFactory
from django.urls import resolve

from competition.archive.sitemap import Sitemap, Table, TablePage
from competition.archive.static_html import make_page_static


class PageRenderer:
    def __init__(self, sitemap: Sitemap, written_paths: Container[str]) -> None:
        """`written_paths` holds the archive's files so far. Write static files and exports before any page."""
        self._sitemap = sitemap
        self._written_paths = written_paths
        self._resolve_url = cache(sitemap.resolve_url)
        self._page_counts = {table.key: 1 for table in sitemap.tables.values()}

    def render_table_pages(self, table: Table) -> Iterator[tuple[str, str]]:
        """Yield the path and HTML of each page of `table`. Its pagination links reveal how many there are."""
        page_number = 1
        while page_number <= self._page_counts[table.key]:
            path = table.get_page_path(page_number)
            yield path, self.render_page(table.get_page_url(page_number), path, table)
            page_number += 1

    def render_page(self, url: str, path: str, table: Table | None = None) -> str:
        """Return the page at `url` with links relative to `path`. `table` is the table that it shows, if any."""
        html = _fetch_page(url)
        return make_page_static(html, lambda link: self._rewrite_link(link, url, path, table))

    def _rewrite_link(self, link: str, page_url: str, page_path: str, table: Table | None) -> str | None:
        try:
            target = urlsplit(urljoin(page_url, link))
        except ValueError:  # A Markdown page may hold a malformed URL.
            return None
        if link.startswith("#") or target.scheme:
            return link
        if target.netloc:
            return f"https:{link}"
        target_path = self._get_target_path(target.path, target.query, table)
        if target_path is None:
            return None
        relative_path = posixpath.relpath(f"/{target_path}", posixpath.dirname(f"/{page_path}"))
        return f"{relative_path}#{target.fragment}" if target.fragment else relative_path

    def _get_target_path(self, url_path: str, query_string: str, current_table: Table | None) -> str | None:
        if url_path.startswith(settings.STATIC_URL):
            static_path = f"static/{url_path.removeprefix(settings.STATIC_URL)}"
            return static_path if static_path in self._written_paths else None
        target = self._resolve_url(url_path, query_string)
        if isinstance(target, TablePage):
            key = target.table.key
            if target.table is current_table:
                self._page_counts[key] = max(self._page_counts[key], target.number)
            return target.table.get_page_path(target.number) if target.number <= self._page_counts[key] else None
        if target is not None and target.startswith("boards/") and target not in self._written_paths:
            return None  # An export in an unknown format, or the plot of a table that has none.
        return target


def _fetch_page(url: str) -> str:
    """Call the view of `url` as an anonymous user."""
    request = RequestFactory().get(url)
    match = resolve(request.path)
    request.resolver_match = match
    request.user = AnonymousUser()
    response = match.func(request, **match.kwargs)
    if response.status_code != 200:
        raise RuntimeError(f"GET {url} returned status {response.status_code}.")
    return response.text
