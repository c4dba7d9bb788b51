"""The URL parameters of a leaderboard page, which are also its cache key."""

from dataclasses import dataclass
from typing import Self
from urllib.parse import urlencode

from django.http import QueryDict
from django.urls import reverse

from competition.exports.matrix import DEFAULT_VIEW, MatrixView
from competition.views.base import parse_id


@dataclass(frozen=True)
class LeaderboardParameters:
    slug: str
    track: str
    language: str | None
    """None for the table of all languages."""
    subset: str = ""
    phase: str = ""
    release: str = ""
    conditions: tuple[str, ...] = ()
    """Each is written "name:choice"."""
    view: MatrixView = DEFAULT_VIEW
    """It applies only to the table of all languages."""
    sort: str = ""
    page: int = 1
    link_submissions: bool = False
    """Whether every row links to its submission, as it does for organizers. It is not part of the URL."""

    @classmethod
    def from_query(cls, slug: str, track: str, language: str | None, query: QueryDict) -> Self:
        return cls(
            slug,
            track,
            language,
            subset=query.get("subset", ""),
            phase=query.get("phase", ""),
            release=query.get("release", ""),
            conditions=tuple(sorted(set(query.getlist("condition")) - {""})),
            view=MatrixView(*(query.get(name, "") for name in MatrixView._fields)),
            sort=query.get("sort", ""),
            page=parse_id(query.get("page")) or 1,
        )

    def get_query(self) -> dict[str, str | tuple[str, ...]]:
        """Return the non-empty query parameters, without the page number."""
        query: dict[str, str | tuple[str, ...]] = {
            "subset": self.subset,
            "phase": self.phase,
            "release": self.release,
            "condition": self.conditions,
            "sort": self.sort,
        }
        if self.language is None:
            query |= self.view._asdict()
        return {name: value for name, value in query.items() if value}

    def build_url(self, namespace: str = "") -> str:
        """Return the URL of the first page or, with the namespace "api:", of the JSON export."""
        if self.language is None:
            path = reverse(f"{namespace}leaderboard_matrix", args=[self.slug, self.track])
        else:
            path = reverse(f"{namespace}leaderboard", args=[self.slug, self.track, self.language])
        query_string = urlencode(self.get_query(), doseq=True)
        return f"{path}?{query_string}" if query_string else path
