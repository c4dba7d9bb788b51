"""The server's limits, each in a process that has little memory and time, and damaged files of a competition."""

import gzip
import tracemalloc
from contextlib import suppress

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from competition import markdown
from competition.importing.bundles import extract_bundle
from competition.importing.config_file import ConfigFile
from competition.importing.file_sources import CONFIG_FILENAME, FileSource
from competition.services import administration
from competition.services.competitions import save_competition
from scoring import Refused
from tests.competition.test_api import create_api_client, post_submission
from tests.competition.test_api_fuzzing import rolled_back
from tests.helpers import factories
from tests.helpers.factories import PERFECT, TOML
from tests.helpers.mutators import generate_seeded_randoms, mutate_binary, mutate_text
from tests.helpers.packing import build_zip
from tests.helpers.resource_limits import run_with_limits

MB = 1 << 20
COSTLY_TOML_FILES = {
    "size": ("#" * MB, "limit of 256 kB"),
    "arrays": ("a = " + "[" * 100_000, "nested too deeply"),
    "tables": ("a = " + "{a = " * 50_000, "nested too deeply"),
    "dotted key": ("a." * 100_000 + "a = 1", "line 1: is nested too deeply"),
    "quoted key": ("\n[" + '\'a\' . "\\"".' * 20_000 + "a]", "line 2: is nested too deeply"),
    "long invalid line": ("a = " + '"" ' * 80_000, "not valid TOML"),
    "digits": ("a = " + "9" * 5000, "thousands of digits"),
    "long value": ("pages = [\n" + "[],\n" * 50_000 + f"]\n{TOML}", "pages: give text in straight quotes"),
    "long text": ('summary = """' + "Words.\n" * 5000 + f'"""\nsumary = 1\n{TOML}', "line 5002: sumary"),
    "year": (TOML.replace("2099-01-01T00:00:00Z", "9999-12-31T23:59:59-12:00"), "line 7: phases.closes: give a year"),
}


@pytest.mark.parametrize(("text", "message"), COSTLY_TOML_FILES.values(), ids=COSTLY_TOML_FILES)
def test_a_costly_competition_file_gets_a_quick_rejection(text, message):
    assert message in run_with_limits(
        lambda: ConfigFile(FileSource({CONFIG_FILENAME: text.encode()})).name, megabytes=200
    )


def build_table(rows):
    return "a|" * 250 + "\n" + "-|" * 250 + "\n" + "a\n" * rows + "\n"


COSTLY_PAGES = {
    "size": ("a" * 200_001, "limit of 200 kB"),
    "tags": ("<div>" * 40_000, "limit of 10,000"),
    "images": ("![" * 100_000, "limit of 10,000"),
    "tables": (build_table(250) * 130, "table cells"),
    "references": ("[a]: " + "b" * 100_000 + "\n\n" + "[a] " * 9000, "limit of 1,000,000"),
}


@pytest.mark.parametrize(("text", "message"), COSTLY_PAGES.values(), ids=COSTLY_PAGES)
def test_a_costly_page_gets_a_quick_rejection(db, tmp_path, text, message):
    error = run_with_limits(
        lambda: factories.load_competition(tmp_path, f'pages = ["rules.txt"]\n{TOML}', rules=text).slug, megabytes=200
    )
    assert "rules.txt: " in error and message in error


def test_a_long_page_is_rendered():
    assert markdown.render_markdown("|a|b|\n|-|-|\n" + "|[c](d)|e|\n" * 3000).count("<a ") == 3000


def test_a_costly_announcement_is_rejected(competition):
    assert "table cells" in run_with_limits(
        lambda: administration.post_announcement(competition, build_table(250) * 6, "test"), megabytes=200
    )


def test_a_competitions_archive_has_a_limit_for_all_its_files(settings):
    settings.MAX_UPLOAD = MB
    archive = build_zip(dict.fromkeys("abcde", bytes(MB)))
    assert "limit of 4 MB when unpacked" in run_with_limits(
        lambda: list(extract_bundle("bundle.zip", archive)), megabytes=50
    )


@pytest.mark.parametrize("path", ["../{}", "{}", "a/../../{}", "C:\\{}"])
def test_a_path_in_an_archive_never_names_a_file(alpha, tmp_path, path):
    name = path.format(tmp_path / "out" / "eng.txt")
    assert factories.submit_and_score(alpha, build_zip({name: PERFECT})).status == "scored"
    with pytest.raises(Refused, match="leaves the directory"):
        extract_bundle("bundle.zip", build_zip({name: b""}))
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("fields", "status", "message"),
    [
        ({"file": lambda: SimpleUploadedFile("a", bytes(MB + 1))}, 413, "limit of 1 MB"),
        (
            {
                "file": lambda: SimpleUploadedFile("a", build_zip(dict.fromkeys(map(str, range(1001)), b""))),
                "language": str,
            },
            400,
            "1,000 files",
        ),
        ({"file": lambda: [SimpleUploadedFile("a", b"") for _ in range(101)]}, 400, "100 files"),
        ({"condition": lambda: [""] * 1001}, 400, "1,000 fields"),
        ({"description": lambda: "a" * 3 * MB}, 400, "2.5 MB"),
        ({"description": lambda: "\u0301\u0323" * (MB // 2)}, 400, "500 characters"),
        ({"system": lambda: "\u0301\u0323" * (MB // 2)}, 400, "100 characters"),
    ],
)
def test_an_upload_past_a_limit_gets_a_quick_rejection(alpha, settings, fields, status, message):
    def send_upload():
        response = post_submission(api_client, **{name: build_value() for name, build_value in fields.items()})
        return response.status_code, message in response.json()["detail"]

    settings.MAX_UPLOAD = MB
    api_client = create_api_client(alpha)
    assert run_with_limits(send_upload, megabytes=200) == (status, True)


def test_a_bomb_is_rejected_without_being_unpacked(alpha, settings):
    settings.MAX_UPLOAD = MB
    factories.submit_and_score(alpha)
    factories.submit_file(alpha, bomb := gzip.compress(bytes(MB)) * 900)
    tracemalloc.start()
    rejected = factories.submit_and_score(alpha, build_zip({"eng.txt.gz": bomb}))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "limit of 1 MB when unpacked" in rejected.error_message and peak < 30 * MB


def test_a_teams_uploads_have_a_rate_even_if_they_cost_no_quota(alpha, beta, settings):
    settings.UPLOAD_RATE = 2
    assert [
        post_submission(create_api_client(team), check_only=True).status_code for team in (alpha, alpha, alpha, beta)
    ] == [
        202,
        202,
        429,
        202,
    ]


@pytest.mark.parametrize("page", ["login", "signup"])
def test_logins_and_sign_ups_have_a_rate(db, client, settings, page):
    settings.ACCOUNT_RATE_LIMITS = settings.ACCOUNT_RATE_LIMITS | {page: "2/m/ip"}
    assert [client.post(f"/accounts/{page}/").status_code for _ in range(3)] == [200, 200, 429]


def test_guessing_one_accounts_password_is_stopped(alpha, client):
    def try_password(password):
        return client.post("/accounts/login/", {"login": "member", "password": password}).text

    assert not any("Too many" in try_password("guess") for _ in range(10))
    assert "Too many failed login attempts" in try_password("correct horse")


@pytest.mark.parametrize("page", ["/accounts/login/", "/accounts/signup/", "/competitions/morpho/organize/teams/"])
def test_a_field_of_accents_costs_little(client, organizer, page):
    fields = dict.fromkeys(["login", "username", "name"], "\u0301\u0323" * 150_000) | {
        "action": "add-organizer",
        "password": "x",
    }
    assert run_with_limits(lambda: (organizer if "teams" in page else client).post(page, fields).status_code) in (
        200,
        302,
    )


FULL_TOML = f'summary = "About"\npages = ["rules.md"]\nterms = "rules.md"\nconditions.data = ["open"]\n{TOML}'
FULL_TOML += 'name = "Suomi"\nfiles = ["words.txt"]\noptions = { max_missing = 0.5 }\n'
FULL_TOML += '[[tracks]]\nslug = "b"\ntask = "transcription"\nlanguages.eng.gold = "gold.txt"\n'
FULL_TOML += "languages.eng.split = { public = 0.5, final = 0.5 }\n"


@pytest.fixture
def files(db, tmp_path):
    factories.write_competition(tmp_path, FULL_TOML)
    files = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    return files | {"rules.md": b"# Rules\n\n|a|\n|-|\n|[b](c)|\n", "split-key.txt": b"0" * 64, "sample.txt": b"1\n2\n"}


def test_a_damaged_file_is_rejected_or_loads_and_can_be_shown(files, client):
    loaded_count = 0
    for random in generate_seeded_randoms(150):
        name = random.choice([*[CONFIG_FILENAME] * 8, "rules.md", "sample.txt", "public.txt", "split-key.txt"])
        with rolled_back(), suppress(Refused):
            print(name, damaged := mutate_text(files[name], random))
            competition, _ = save_competition(
                ConfigFile(FileSource(files | {name: damaged})), None, "test", draft=False, isolate=False
            )
            assert client.get(competition.get_absolute_url()).status_code == 200
            loaded_count += 1
    assert loaded_count


def test_a_competitions_damaged_archive_is_rejected_or_unpacks(files):
    archive = build_zip({f"morpho/{name}": data for name, data in files.items()})
    for random in generate_seeded_randoms(300):
        with suppress(Refused):
            assert set(extract_bundle("bundle.zip", mutate_binary(archive, random)).values()) <= {*files.values(), b""}
