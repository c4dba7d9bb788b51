"""Records the release's responses, which the current code must reproduce."""

import hashlib
import html
import re
from pathlib import Path

from django.test import Client

import competition as competition_package
from competition import storage
from competition.models import Status, Submission

HOST = "127.0.0.1"


def create_client():
    return Client(headers={"host": HOST})


def record_response(path, test_sets=(), subset="public", token=None):
    """Return the response to `path`, with the size of the smallest subset that its figures describe."""
    headers = {"authorization": f"Bearer {token}"} if token else {}
    response = create_client().get(path, headers=headers)
    assert response.status_code == 200, (path, response.content)
    return {
        "path": path,
        "token": token,
        "body": response.content.decode().replace(f"http://{HOST}", ""),
        "item_count": min((test_set.gold.sizes[subset] for test_set in test_sets), default=None),
        "is_rounded": any(not test_set.competition.revealed for test_set in test_sets),
    }


def record_leaderboards(competition):
    """Return every leaderboard, for each language and for all languages, as JSON and as CSV."""
    queries = [("public", "subset=public")]
    if competition.revealed:
        numbers = competition.releases.values_list("number", flat=True)
        subsets = ("public", "final")
        queries = [(subset, f"subset={subset}&release={number}") for subset in subsets for number in numbers]
        queries.append(("final", "condition=supervision:supervised"))
    if Submission.objects.filter(team__competition=competition, phase__post_evaluation=True).exists():
        queries.append(("final", "phase=post-evaluation"))
    test_sets_by_path = {}
    for test_set in competition.test_sets():
        track_path = f"/api/v1/competitions/{competition.slug}/leaderboards/{test_set.track.slug}"
        test_sets_by_path.setdefault(track_path, []).append(test_set)
        test_sets_by_path[f"{track_path}/{test_set.language}"] = [test_set]
    return [
        record_response(f"{path}?{query}&format={file_format}", test_sets, subset)
        for path, test_sets in test_sets_by_path.items()
        for subset, query in queries
        for file_format in ("json", "csv")
    ]


def record_api(competition, tokens):
    """Return the competition, its teams, submissions and leaderboards. `tokens` is keyed by team id."""
    root = f"/api/v1/competitions/{competition.slug}"
    records = [record_response(root)]
    for team in competition.teams.all():
        token = tokens[team.pk]
        records.append(record_response(f"{root}/team", token=token))
        for submission in team.submissions.all():
            records.append(record_response(f"/api/v1/submissions/{submission.pk}", [submission.test_set], token=token))
    return records + record_leaderboards(competition)


def record_downloads(competition, tokens):
    """Return the SHA-256 of each data file and each upload."""
    client = create_client()
    description = client.get(f"/api/v1/competitions/{competition.slug}").json()
    team = competition.teams.get(name="Alpha")
    urls = [url for test_set in description["test_sets"] for url in test_set["files"].values()]
    urls += [f"/api/v1/submissions/{submission.pk}/file" for submission in team.submissions.all()]
    records = []
    for url in urls:
        path = url.removeprefix(f"http://{HOST}")
        response = client.get(path, headers={"authorization": f"Bearer {tokens[team.pk]}"})
        assert response.status_code == 200, path
        digest = hashlib.sha256(response.getvalue()).hexdigest()
        records.append({"path": path, "token": tokens[team.pk], "sha256": digest})
    return records


def list_error_views(competition):
    """Return the path and the test set of an error view and of a comparison, for each test set."""
    views = []
    for test_set in competition.test_sets():
        scored = test_set.submissions.filter(status=Status.SCORED).order_by("pk")
        first = scored.filter(team__name="Alpha").first()
        second = scored.filter(team__name="Beta").first()
        views.append((f"/submissions/{first.pk}/", test_set))
        if competition.revealed:
            views.append((f"/submissions/{first.pk}/compare/?with={second.pk}", test_set))
    return views


def record_error_view(client, path, test_set):
    """Return text that the view takes from stored data: its first figure, and its first words from the gold file."""
    page = client.get(path).content.decode()
    report = page.split('<div class="report">')[1].split("</main>")[0]
    text = html.unescape(re.sub(r"<[^>]*>", " ", report))
    gold_words = set(re.findall(r"\w{4,}", storage.get(test_set.gold.answers).decode()))
    template_directory = Path(competition_package.__file__).parent / "templates"
    template_text = " ".join(template.read_text() for template in template_directory.rglob("*.j2")).lower()
    words = [word for word in re.findall(r"\w+", text) if word in gold_words and word.lower() not in template_text]
    fragments = re.findall(r"\d+\.\d\d\b", text)[:1] + words[-3:]
    assert fragments, path
    return {"path": path, "fragments": fragments}
