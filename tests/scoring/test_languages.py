import pytest

from scoring.languages import find_language, infer_languages, match_languages

CODES = ["fin", "ita", "en", "en_ewt", "deu", "deu.rst.pcc", "no", "pt-BR"]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("fin.txt", "fin"),
        ("run/FIN.txt.gz", "fin"),
        ("fin/pred.txt", "fin"),
        ("aug_ita.word.tsv", "ita"),
        ("pred.ita", "ita"),
        ("deu.rst.pcc", "deu.rst.pcc"),
        ("out/deu.rst.pcc_test.conllu", "deu.rst.pcc"),
        ("en_ewt-ud-test.conllu", "en_ewt"),
        ("en/en.txt", "en"),
        ("pt-br.txt", "pt-BR"),
        ("fin/no_dropout.txt", "fin"),
        ("en/fin.txt", "fin"),
        ("final.txt", None),
        ("no_aug_fin.txt", None),
        ("fin/README.md", None),
    ],
)
def test_a_code_is_found_anywhere_in_a_path_unless_it_is_ambiguous(path, expected):
    assert find_language(path, CODES) == expected


def test_only_the_most_certain_paths_of_a_language_count():
    paths = ["a/ita.txt", "fin_old.txt", "b/ita.txt", "fin.txt", "notes.txt"]
    assert match_languages(paths, CODES) == {"fin": ["fin.txt"], "ita": ["a/ita.txt", "b/ita.txt"]}


@pytest.mark.parametrize(
    ("gold_paths", "system_paths", "expected"),
    [
        ("eng.txt fin.txt.gz README.md metadata.json eval.py", "fin.txt", "eng fin"),
        ("cs_pud.conllu en_pud.conllu", "cs_pud.conllu en_pud.conllu", "cs_pud en_pud"),
        ("en_ewt-ud-test.conllu en_gum-ud-test.conllu", "en_ewt.conllu", "en_ewt en_gum"),
        ("UD_A/fi_tdt-ud-test.conllu UD_B/sv_pud-ud-test.conllu", "fi_tdt.conllu", "fi_tdt sv_pud"),
        ("eng.word.test.gold.tsv ita.word.test.gold.tsv", "aug_ita.word.tsv", "eng ita"),
        ("eng/gold.txt eng/wordlist.txt fin/gold.txt fin/wordlist.txt", "fin/pred.txt", "eng fin"),
        ("gold_eng.txt gold_fin.txt", "gold_eng.txt", "eng fin"),
        ("task1_eng.txt task1_fin.txt", "eng.txt fin.txt", "eng fin"),
        ("deu.rst.pcc_test.tok eng.rst.gum_test.tok", "deu.rst.pcc/out.tok", "deu.rst.pcc eng.rst.gum"),
        ("eng.rst.gum eng.rst.rstdt", "eng.rst.gum", "eng.rst.gum eng.rst.rstdt"),
        ("en_ewt.conllu", "en_ewt.conllu", "en_ewt"),
        ("fin/gold.txt", "fin/pred.txt", "fin"),
    ],
)
def test_codes_are_inferred_from_the_gold_paths(gold_paths, system_paths, expected):
    assert list(infer_languages(gold_paths.split(), system_paths.split())) == expected.split()
