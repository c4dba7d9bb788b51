"""Every kind of page in Chromium, on real data: no console error, no serious axe finding, nothing from elsewhere."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.urls import resolve
from playwright.sync_api import expect

from competition.demo import DATA as DEMO
from tests.helpers.browser import assert_fits, click_by_name, open_phone_page, sign_in
from tests.helpers.factories import PHASE
from tests.helpers.pages import list_routes
from tests.helpers.site_process import wait_until
from tests.support import get_shared_directory

HOME = "/competitions/morpho/"
TEAMS = ["東京 NLP", "مختبر اللغة"]
NON_PAGE_ROUTES = re.compile(
    r"api/|healthz|readyz|metrics|.*(/file|<slug:name>|\.zip|export/|archive/|change/|role/|_id>/submit/)$|accounts/.+/.+"
)


def get_track_fixtures():
    """Return, by task, the settings of its one language, and two teams' files."""
    words = get_shared_directory("segmentation/ces")
    morphs = get_shared_directory("morphemes/ces")
    trees = get_shared_directory("parsing/ja-keyaki")
    spans = get_shared_directory("chunking/uner-zh")
    speech = get_shared_directory("speech/en")
    prediction = DEMO / "prediction"
    recognizer = {
        "options.corpus": "corpus.txt.gz",
        "options.posteriors": "posteriors.npz",
        "options.units": "units.txt",
    }
    parses = sorted(set(trees.glob("*.mrg")) - {trees / "gold.mrg"})
    return {
        "segmentation": (
            {"gold": words / "gold.txt", "input": words / "wordlist.txt.gz"},
            sorted(words.glob("systems/*"))[:2],
        ),
        "morphemes": ({"gold": morphs / "gold.tsv"}, [morphs / "systems/CLUZH.tsv", morphs / "systems/ULM.tsv"]),
        "parsing": (
            {"gold": trees / "gold.mrg", "options.params": trees / "../prm/keyaki.prm"},
            [parses[0], trees / "gold.mrg"],
        ),
        "chunking": ({"gold": spans / "gold.jsonl"}, [spans / "crf-ranked.jsonl", spans / "gold.jsonl"]),
        "transcription": (
            {"gold": speech / "references.tsv"},
            [speech / "../transcription/greedy.tsv", speech / "../transcription/morfessor.tsv"],
        ),
        "speech": (
            {"gold": speech / "references.tsv", "input": speech / "wordlist.txt.gz"}
            | {name: speech / file for name, file in recognizer.items()},
            [speech / "systems/bpe.txt.gz", speech / "systems/no-split.txt.gz"],
        ),
        "prediction": (
            {
                "gold": prediction / "gold.txt",
                "input": prediction / "input.txt",
                "options.grammar": prediction / "grammar.pcfg",
            },
            [prediction / "gold.txt"] * 2,
        ),
    }


def populate_site(site):
    """Returns two submissions for each task."""
    toml = f'slug = "morpho"\ntitle = "Real data"\npages = ["{DEMO}/rules.md"]\nterms = "{DEMO}/rules.md"\n'
    toml += f'publish_gold = true\nconditions.data = ["open", "closed"]\n{PHASE}'
    for task, (settings, _) in get_track_fixtures().items():
        toml += f'[[tracks]]\nslug = "{task}"\ntask = "{task}"\n[tracks.languages.mul]\n'
        toml += "split = { sample = 0.2, public = 0.3, final = 0.5 }\n"
        toml += "".join(f'{name} = "{path}"\n' for name, path in settings.items())
    (site.directory / "competition.toml").write_text(toml, encoding="utf-8")
    site.run("load", "competition.toml")
    site.start()
    teams = [site.add_team(name) for name in TEAMS]
    return {
        task: [
            site.wait_for_submission(team, site.upload(team, file.read_bytes(), task, "mul"))["id"]
            for team, file in zip(teams, files, strict=True)
        ]
        for task, (_, files) in get_track_fixtures().items()
    }


@pytest.mark.lengthy
def test_every_kind_of_page_is_accessible_and_fits_a_phone(site):
    submissions = populate_site(site)
    owner_output = site.run("owner", "add", "chair")
    visited = set()
    axe = Axe()
    serious_violations = []
    with open_phone_page(reduced_motion="reduce") as page:
        page.on("request", lambda request: request.url.startswith((site.url, "data:")) or visited.add(request.url))

        def check_pages(*paths):
            for path in paths or [None]:
                if path is not None:
                    page.goto(site.url + (path if path.startswith("/") else HOME + path))
                expect(page.locator("[aria-busy=true]")).to_have_count(0)
                page.emulate_media(color_scheme="dark" if len(visited) % 2 else "light")
                violations = axe.run(page).response["violations"]
                for violation in violations:
                    if violation["impact"] in ("serious", "critical"):
                        serious_violations.append((page.url, violation["id"], violation["nodes"][0]["html"]))
                assert_fits(page)
                visited.add(resolve(re.sub(r"[?#].*", "", page.url.removeprefix(site.url))).route)

        check_pages(
            "/",
            "/accounts/signup/",
            "/accounts/password/reset/",
            "/accounts/inactive/",
            "terms/",
            "data/",
            "/accounts/login/",
        )
        sign_in(page, "chair", owner_output)
        check_pages("team/")
        page.get_by_label("Team name").fill("Chairs")
        page.get_by_label("I accept").check()
        click_by_name(page, "Create team", "button")
        check_pages()
        page.get_by_label("Track").select_option("morphemes")
        page.set_input_files("[name=file]", get_track_fixtures()["morphemes"][1][0])
        click_by_name(page, "Upload", "button")
        page.wait_for_url(re.compile("/submissions/"))
        check_pages()
        check_pages(f"/uploads/{page.url.split('/')[-2]}/", "team/")
        invitation = page.locator("#invitation").inner_text().removeprefix(site.url)
        click_by_name(page, "Create an API token", "button")
        check_pages()
        check_pages(
            "",
            "pages/rules/",
            "data/",
            "/new/",
            "/accounts/",
            "/accounts/all/",
            "/accounts/email/",
            "/accounts/password/",
        )
        setup_paths = ["general/", "phases/", "registration/", "pages/", "tracks/", "new-track/?task=program"]
        setup_paths += ["tracks/speech/", "tracks/speech/data/", "tracks/speech/data/mul/"]
        check_pages(*(f"organize/setup/{path}" for path in setup_paths))
        check_pages(
            *(f"organize/{name}" for name in ("teams/", "teams/1/", "files/", "files/edit/", "news/", "log/", ""))
        )
        click_by_name(page, "Preview the final scores", "button")
        check_pages()
        check_pages("organize/correction/")
        gold = get_track_fixtures()["transcription"][0]["gold"]
        corrected = site.directory / "corrected.tsv"
        corrected.write_text(gold.read_text().replace(" the ", " a ", 1))
        page.select_option("[name=path]", page.locator("option", has_text="references").inner_text())
        page.set_input_files("[name=file]", corrected)
        page.get_by_label("Reason").fill("A typo.")
        click_by_name(page, "Preview the correction", "button")
        check_pages()
        click_by_name(page, "Discard", "button")

        site.run("reveal", "morpho")
        for task, (first, second) in submissions.items():
            wait_until(lambda task=task: "rank_range" in site.get_leaderboard_rows(task, "mul", "final")[0])
            check_pages(f"boards/{task}/mul/", f"/submissions/{first}/", f"/submissions/{first}/compare/?with={second}")
        check_pages("boards/parsing/mul/categories/", "boards/morphemes/", "organize/", "/accounts/logout/")
        page.locator("main button").click()
        page.goto(f"{site.url}/accounts/signup/")
        for field, value in {"username": "friend", "password1": "long enough", "password2": "long enough"}.items():
            page.fill(f"[name={field}]", value)
        click_by_name(page, "Sign Up", "button")
        check_pages(invitation)
        page.goto(f"{site.url}/api/v1/docs")
        expect(page.get_by_text("Leaderboards").first).to_be_visible()
    assert serious_violations == []
    pages = {route for route in list_routes() if not NON_PAGE_ROUTES.match(route)}
    assert visited - {"accounts/password/reset/"} == pages
