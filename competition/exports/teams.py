"""The organizers' list of teams and their members, as CSV."""

import csv
import io

from allauth.account.models import EmailAddress

from competition.exports.formulas import escape_formula
from competition.models import Competition, Team


def build_team_csv(competition: Competition) -> str:
    """Return a row for each member, and one for each team without members. Unconfirmed addresses are left out."""
    members_addresses = EmailAddress.objects.filter(user__memberships__competition=competition)
    address_by_user_id = dict(members_addresses.filter(verified=True, primary=True).values_list("user", "email"))
    rows = [["team", "affiliation", "standing", "member", "email"]]
    for team in competition.teams.prefetch_related("memberships__user"):
        users = [membership.user for membership in team.memberships.all()]
        member_cells = [[user.username, address_by_user_id.get(user.pk, "")] for user in users]
        for cells in member_cells or [["", ""]]:
            rows.append([team.name, team.affiliation, _describe_standing(team), *cells])
    output = io.StringIO()
    csv.writer(output).writerows(map(escape_formula, row) for row in rows)
    return output.getvalue()


def _describe_standing(team: Team) -> str:
    if not team.approved:
        return "waiting"
    if team.disqualified:
        return "disqualified"
    return "baseline" if team.baseline else "competing"
