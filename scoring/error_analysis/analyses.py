"""One system's error analysis: a worker builds it once, and pages render parts of it."""

from collections.abc import Mapping

from scoring.error_analysis.evidence import get_page_size
from scoring.error_analysis.rendering import PageLink, Pagination, render_template
from scoring.error_analysis.storage import StoredAnalysis
lazy from scoring.error_analysis.building import build_analysis

__all__ = ["build_analysis", "render_analysis"]

MAX_QUERY_LENGTH = 200


def render_analysis(
    data: bytes,
    page: int = 1,
    query: str = "",
    link: PageLink = "?page={}".format,
    hidden: Mapping[str, str] | None = None,
) -> str:
    """Render one page of a stored analysis as an HTML fragment.

    The URLs from `link` must preserve `query`. `hidden` holds the search form's hidden fields.
    """
    analysis = StoredAnalysis(data)
    query = query.strip()[:MAX_QUERY_LENGTH]
    indices = analysis.search(query)
    pagination = Pagination.build(page, len(indices), get_page_size(analysis.header["kind"]), link)
    return render_template(
        "analysis.j2",
        header=analysis.header,
        items=analysis.read_items(indices[pagination.item_slice]),
        match_count=len(indices),
        pagination=pagination,
        query=query,
        max_query_length=MAX_QUERY_LENGTH,
        hidden_fields=hidden or {},
    )
