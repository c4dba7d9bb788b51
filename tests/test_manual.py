"""The manual's examples run, and give the results that it shows.

In a page, `sh`, `python` and `toml` blocks are run. A `text` block is output of the page's commands, and a literal in a
Python comment is the value of its line. Synopses and commands in prose are checked against the real options.
"""

import ast
import re
import shlex
import shutil
import subprocess
import textwrap
import tomllib
from functools import cache
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

import scoring
from competition.cli import main
from competition.demo.baselines import parsing
from tests.helpers.site_process import Site
from tests.support import GOLDBOARD, ROOT, find_program

PAGES = {str(path.relative_to(ROOT)): path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]}
DEMO = ROOT / "competition/demo/data"
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
OFFLINE = {"score", "check", "compare", "tasks", "evalb", "evaluation", "conlleval", "pcfg-predict-eval"}
OFFLINE |= {"generate", "arpa"}
NOT_RUN = {
    "goldboard posteriors recordings/": "downloads a model",
    "goldboard serve": "takes a fixed port; the site of these tests is started by it",
    "goldboard demo": "takes a fixed port; test_serve.py starts it",
    "in-goldboard ": "needs root and systemd",
    "docker compose ": "needs Docker",
}


def find_code_blocks(page, language):
    return [text for kind, text in FENCED.findall(PAGES[page]) if kind == language]


def get_prose(page):
    return FENCED.sub("", PAGES[page])


def find_indented_block(page, start):
    found = map(textwrap.dedent, re.findall(r"(?:^    .*\n)+", get_prose(page), re.M))
    return next(text for text in found if text.startswith(start))


def split_shell_lines(block):
    return [re.sub(r"\s+# .*", "", line).strip() for line in block.replace("\\\n", " ").splitlines()]


def is_example(line):
    return re.search(rf"^(goldboard|curl) |[ /](goldboard ({'|'.join(main.import_paths)})\b|curl )", line)


def is_synopsis(line):
    return line.startswith("goldboard ") and re.search(r" \[?[A-Z]{3,}\b", line)


def iterate_scripts(page):
    """For each block with an example to run, those examples and the variables that it exports."""
    for block in find_code_blocks(page, "sh"):
        lines = [
            line for line in split_shell_lines(block) if not line.startswith(tuple(NOT_RUN)) and not is_synopsis(line)
        ]
        if any(map(is_example, lines)):
            yield [line for line in lines if is_example(line) or line.startswith("export ")]


def is_offline(line):
    return line.startswith("goldboard ") and line.split()[1] in OFFLINE


def run_command_line(line):
    arguments, _, target = line.partition(" > ")
    result = CliRunner().invoke(main, shlex.split(arguments)[1:], catch_exceptions=False)
    assert result.exit_code == 0, f"{line}\n{result.output}"
    if target:
        Path(target).write_text(result.stdout)
    return result.stdout + result.stderr


def write_files(files, directory=Path()):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def read_demo_file(name):
    return (DEMO / name).read_text()


def get_first_column(text):
    return re.sub(r"\t.*", "", text)


@cache
def build_demo_parses():
    gold = scoring.prepare("parsing", DEMO / "parsing/gold.mrg")
    sentences = gold.excerpt(range(len(gold.keys))).input
    systems = {"baseline.mrg": "Tag-pattern chunker", "parsed.mrg": "Treebank PCFG"}
    parses = {
        file: parsing.SYSTEMS[name](sentences, read_demo_file("parsing/train.mrg")) for file, name in systems.items()
    }
    return parses | {"gold.mrg": read_demo_file("parsing/gold.mrg")}


def build_example_files(page):
    """The files that a page's examples name: its worked example, or else the demo's data."""
    match name := Path(page).stem:
        case "segmentation":
            gold, system = scoring.find_task(name).example
            return {"gold.txt": gold, "system.txt": system, "wordlist.txt": get_first_column(gold)}
        case "morphemes":
            gold, system = scoring.find_task(name).example
            return {"gold.tsv": gold, "system.tsv": system, "input.tsv": get_first_column(gold)}
        case "parsing":
            tree, other = find_indented_block(page, "(TOP"), re.search(r"`(\(TOP .*?)`", PAGES[page])[1]
            trees = {"gold.mrg": tree * 3, "system.mrg": f"{tree}{other}\n\n"}
            return trees | {"input.txt": "the dog barks .\n" * 3, "my.prm": "LABELED 0\n"}
        case "chunking":
            gold, system = find_indented_block(page, "# sent_id"), scoring.find_task(name).example[1]
            return {
                "gold.conll": gold,
                "system.conll": system,
                "input.conll": get_first_column(system),
                "gold.iob2": "1\tAnn\tB-PER\t-\t-\n2\tleft\tO\t-\t-\n",
                "system.jsonl": '{"chunks": [[0, 3, "PER"]], "confidence": [[0, 3, "PER", 0.9]]}\n',
                "gold.jsonl": find_indented_block(page, '{"id"'),
                "answers.jsonl": find_indented_block(page, '{"chunks"'),
            }
        case "prediction":
            rows = re.findall(r"^\| `([a-d ]+)` \| `(.)` \| `(.)` \|", PAGES[page], re.M)
            columns = zip(("input.txt", "gold.txt", "system.txt"), zip(*rows, strict=True), strict=True)
            actual, predicted = re.search(r"For `(.*?)`, predicted as `(.*?)`", PAGES[page]).groups()
            sequences = {
                "grammar.pcfg": find_indented_block(page, "S:"),
                "actual.txt": actual,
                "predicted.txt": predicted,
            }
            return sequences | {file: "\n".join(column) + "\n" for file, column in columns}
        case "dependencies":
            gold, system = scoring.find_task(name).example
            return {"gold.conllu": gold, "parsed.conllu": system, "raw.txt": "Vamos al mar. Ven ya"}
        case "tokenization":
            gold, system = scoring.find_task(name).example
            texts = {"gold.utf8": gold, "segmented.utf8": system, "unsegmented.utf8": gold.replace(" ", "")}
            return texts | {"training-words.utf8": "我们\n"}
        case "transcription":
            texts = {"references.tsv": "u1\tthe cat sat on the mat\n", "system.tsv": "u1\tthe cats sat on mat\n"}
            return texts | {"ids.txt": "u1\n"}
        case "speech":
            shutil.copytree(DEMO / "speech", ".", dirs_exist_ok=True)
            return {"wordlist.txt": read_demo_file("eng/wordlist.txt"), "system.txt": get_unsplit_words()}
        case "programs":
            texts = {"truth.txt": "joy\nfear\n" * 100, "answer.txt": "joy\n" * 200}
            texts["texts.txt"] = "".join(f"Text {number}\n" for number in range(200))
            return texts | {"evaluate.py": find_indented_block(page, "import json")}
        case "posteriors":
            return dict.fromkeys(["eng/references.tsv", "eng/greedy.tsv"], read_demo_file("speech/references.tsv"))
        case "participants" | "api":
            return dict.fromkeys(["eng.txt", "run-2/eng.txt"], get_unsplit_words())
    return build_demo_parses() if ".mrg" in PAGES[page] else {}


def get_unsplit_words():
    return re.sub(r"(?m)^\d+ ", "", read_demo_file("eng/wordlist.txt"))


EXPECTED_VALUES = {
    "docs/programs.md": "50.00",
    "docs/tasks/segmentation.md": "66.67 50.00 57.14",
    "docs/tasks/morphemes.md": "60.00 50.00 54.55 1.00",
    "docs/tasks/parsing.md": "42.86 60.00 33.33 0.50 66.67 55.56 54.55",
    "docs/tasks/chunking.md": "50.00 25.00",
    "docs/tasks/prediction.md": "50.00 87.50 40.00",
    "docs/tasks/transcription.md": "33.33",
}


@pytest.fixture
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("page", sorted(page for page in PAGES if any(iterate_scripts(page))))
def test_a_pages_commands_run_and_print_what_it_shows(page, directory, request):
    write_files(build_example_files(page))
    output = ""
    for script in iterate_scripts(page):
        if all(map(is_offline, script)):
            output += "".join(map(run_command_line, script))
        else:
            output += run_on_site("\n".join(script), request.getfixturevalue("site"), directory)
    for shown in find_code_blocks(page, "text"):
        assert shown in re.sub(r"(?m) +$", "", output), output
    for value in EXPECTED_VALUES.get(page, "").split():
        assert value in get_prose(page)
        assert value in output, output
    if page == "docs/api.md":
        assert output.startswith('{"submissions": [{')
    if page == "docs/participants.md":
        assert "segmentation/eng: scored" in output


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The demo competition, and beside it a finished one that is made of the manual's TOML."""
    with Site(tmp_path_factory.mktemp("manual") / "site") as site:
        run_command_line(f"goldboard init {site.directory}/demo")
        site.run("load", "demo")
        site.run("load", write_manual_competition(site.directory / "morpho"))
        site.run("reveal", "morpho")
        site.start()
        token = site.add_team("Readers", "demo")["Authorization"].split()[1]
        site.environment |= {"GOLDBOARD_URL": site.url, "GOLDBOARD_TOKEN": token, "no_proxy": "127.0.0.1"}
        yield site


TOML_PAGES = ["docs/competition-file.md", "docs/tasks/prediction.md", "docs/programs.md", "docs/overall.md"]
OVERALL_TRACK = """[[tracks]]
slug = "overall"
task = "dependencies"
language_pattern = { gold = "gold/{language}.conllu", split = { final = 1 } }
"""


def write_manual_competition(directory):
    gold = read_demo_file("fin/gold.txt").splitlines(keepends=True)
    for prefix, lines in (("fin/", gold[::2]), ("fin/dev-", gold[1::2])):
        write_files(
            {f"{prefix}gold.txt": "".join(lines), f"{prefix}wordlist.txt": get_first_column("".join(lines))}, directory
        )
    shutil.copytree(DEMO / "prediction", directory / "toy")
    write_files(build_example_files("docs/programs.md"), directory)
    settings = "\n".join(block for page in TOML_PAGES for block in find_code_blocks(page, "toml"))
    # The example of a language pattern omits its track.
    pattern_table = "[tracks.language_pattern]"
    settings = settings.replace(pattern_table, f'[[tracks]]\nslug = "ud"\ntask = "dependencies"\n{pattern_table}')
    # So does the example of overall standings, which comes last.
    other_settings, overall_header, overall_settings = settings.rpartition("[tracks.overall]")
    settings = other_settings + OVERALL_TRACK + overall_header + overall_settings
    treebank = build_example_files("docs/tasks/dependencies.md")
    treebank_paths = {"gold/{}.conllu": "gold.conllu", "input/{}.txt": "raw.txt", "train/{}.conllu": "parsed.conllu"}
    for code in ("deu.rst.pcc", "br_keb", "kk_ktb"):
        write_files({path.format(code): treebank[name] for path, name in treebank_paths.items()}, directory)
    # Under a random key, a treebank this small might have no sentence in its final subset.
    write_files({"split-key.txt": "0" * 64}, directory)
    write_files({"grammar.pcfg": read_demo_file("prediction/grammar.pcfg"), "competition.toml": settings}, directory)
    return directory


def run_on_site(script, site, directory):
    environment = dict(site.environment)
    script = script.replace("gb_...", environment["GOLDBOARD_TOKEN"]).replace("/srv/", "./")
    script = script.replace("http://127.0.0.1:8000", "$GOLDBOARD_URL")
    assert not re.search(r"://|[ =][/~]", script), "An example may use only this test's own site and directory."
    assert all(line.startswith(("goldboard ", "curl ", "export ")) for line in script.splitlines()), script
    if "curl " in script:
        find_program("curl")
    if re.search(r"restore (?!--check)", script):
        environment["GOLDBOARD_DATA"] = str(directory / "empty-site")
    script = f'goldboard() {{ {shlex.join(GOLDBOARD)} "$@"; }}\n{script}'
    process = subprocess.run(["sh", "-ec", script], env=environment, capture_output=True, text=True, check=False)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


@pytest.mark.parametrize("page", sorted(page for page in PAGES if find_code_blocks(page, "python")))
def test_a_pages_python_runs_and_gives_the_values_in_its_comments(page, directory, monkeypatch, request):
    monkeypatch.syspath_prepend(ROOT / "docs/example-task")
    write_files(build_example_files(page))
    names = {}
    for block in find_code_blocks(page, "python"):
        if "Client(" in block:
            site = request.getfixturevalue("site")
            monkeypatch.setenv("no_proxy", "127.0.0.1")
            block = block.replace("http://127.0.0.1:8000", site.url)
            block = block.replace("gb_...", site.environment["GOLDBOARD_TOKEN"])
            assert re.findall(r"\w+://[^\"]*", block) == [site.url], "An example may use only this test's own site."
        exec(block, names)
        for code, shown in re.findall(r"^(.+?)  # ([\[{].*)$", block, re.M):
            value, expected = eval(re.sub(r"^print", "", code), names), ast.literal_eval(shown)
            if isinstance(expected, list) and expected[-1] is ...:
                value = [*value[: len(expected) - 1], ...]
            assert value == expected


def test_other_toml_than_the_competitions_declares_a_plug_in_as_the_example_package_does():
    example = tomllib.loads((ROOT / "docs/example-task/pyproject.toml").read_text())["project"]["entry-points"]
    for page in PAGES.keys() - TOML_PAGES:
        for block in find_code_blocks(page, "toml"):
            assert tomllib.loads(block)["project"]["entry-points"].keys() == example.keys(), page


def find_command_mentions(page):
    lines = [line for block in find_code_blocks(page, "sh") for line in split_shell_lines(block) if is_example(line)]
    spans = re.findall(r"`(goldboard\s[^`]+)`", get_prose(page))
    return [found[0] for text in lines + spans if (found := re.search(r"(?<![\w-])goldboard\s[^<>|&;]+", text))]


@pytest.mark.parametrize("page", sorted(PAGES))
def test_every_command_that_a_page_names_exists_and_has_those_flags(page):
    for mention in find_command_mentions(page):
        command, words = main, re.sub(r"[\[\]]", "", mention).split()[1:]
        while isinstance(command, click.Group) and words and re.match("[a-z]", words[0]):
            command = command.get_command(None, words.pop(0))
            assert command, mention
        usage = command.get_help(click.Context(command))
        flags = re.findall(r"(?m)(?:^  |, | / )(--?[a-zA-Z][\w-]*)", usage)
        assert {word for word in words if re.match(r"--?[a-zA-Z]", word)} <= set(flags), mention


@pytest.mark.parametrize("page", sorted(PAGES))
def test_no_example_stands_where_these_tests_would_miss_it(page):
    others = [text for kind, text in FENCED.findall(PAGES[page]) if kind not in ("sh", "python", "toml")]
    assert not re.findall(r"(?m)^\s*(?:\$ )?(?:goldboard|curl) .*", "\n".join([get_prose(page), *others]))
    assert any(iterate_scripts(page)) or not find_code_blocks(page, "text")


def find_anchors(path):
    headings = re.findall(r"(?m)^#+ (.*)", FENCED.sub("", path.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", sorted(PAGES))
def test_relative_links_and_their_anchors_resolve(page):
    for name, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", get_prose(page)):
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), name
        assert not anchor or anchor in find_anchors(target), f"{name}#{anchor}"


def test_the_page_of_commands_lists_every_command():
    assert set(main.import_paths) <= set(re.findall(r"`(?:goldboard )?([a-z-]+)[ `]", PAGES["docs/commands.md"]))


@pytest.mark.parametrize("page", sorted(page for page in PAGES if page.startswith("docs/tasks/")))
def test_a_tasks_page_names_each_of_its_options(page):
    options = scoring.find_task(Path(page).stem).option_type.model_fields
    assert set(options) <= set(re.findall(r"`(\w+)`", get_prose(page)))
