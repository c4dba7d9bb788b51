"""Who may see what. Pages, the API, downloads, exports and mail get scores and files from here and from nowhere else.

| Subset | Before the reveal                        | After                                       |
| sample | gold, counts, metrics and items          | the same                                    |
| public | rounded metrics; none from a blind phase | as final                                    |
| final  | nothing                                  | counts, metrics, membership; gold if chosen |

Only its organizers see a draft. They get its downloads whatever the dates, and all scores of their trial uploads.
"""

from competition.visibility.files import (
    Commitment,
    Download,
    get_commitments,
    get_downloads,
    get_downloads_version,
    get_gold_versions,
    get_scheduled_files,
    get_test_sets_with_files,
    is_released,
)
from competition.visibility.leaderboard import Leaderboard
from competition.visibility.leaderboard_queries import (
    get_leaderboard,
    get_leaderboards,
    iter_leaderboard_lists,
    iter_leaderboards,
    preview_leaderboard,
)
from competition.visibility.permissions import (
    ACCEPT_TERMS,
    AnyUser,
    entries_are_published,
    get_acceptance,
    get_comparable_submissions,
    get_download_restriction,
    get_team,
    get_team_submissions,
    get_visible_competitions,
    is_organizer,
    may_create_competition,
    may_download_upload,
    may_reset_password,
    may_see_submission,
)
from competition.visibility.results import (
    Scores,
    final_scores_are_visible,
    get_comparable_subsets,
    get_itemized_subsets,
    get_scores,
    gold_is_published,
    validate_category_access,
)
from competition.visibility.rounding import get_public_decimal_places, round_to_format
from competition.visibility.track_results import TrackResults

__all__ = [
    "ACCEPT_TERMS",
    "AnyUser",
    "Commitment",
    "Download",
    "Leaderboard",
    "Scores",
    "TrackResults",
    "entries_are_published",
    "final_scores_are_visible",
    "get_acceptance",
    "get_commitments",
    "get_comparable_submissions",
    "get_comparable_subsets",
    "get_download_restriction",
    "get_downloads",
    "get_downloads_version",
    "get_gold_versions",
    "get_itemized_subsets",
    "get_leaderboard",
    "get_leaderboards",
    "get_public_decimal_places",
    "get_scheduled_files",
    "get_scores",
    "get_team",
    "get_team_submissions",
    "get_test_sets_with_files",
    "get_visible_competitions",
    "gold_is_published",
    "is_organizer",
    "is_released",
    "iter_leaderboard_lists",
    "iter_leaderboards",
    "may_create_competition",
    "may_download_upload",
    "may_reset_password",
    "may_see_submission",
    "preview_leaderboard",
    "round_to_format",
    "validate_category_access",
]
