"""The options of QSMM's pcfg-predict-eval, and the generator of a prediction track's files."""

import math
import secrets
from pathlib import Path

import click

from scoring import Refused
from scoring.cli.arguments import read_argument
from scoring.cli.terminal import show_progress
from scoring.prediction.grammar import read_grammar
lazy from scoring.cli.prediction_layout import StepListing, format_result
lazy from scoring.prediction.evaluation import StreamEvaluation
lazy from scoring.prediction.generation import generate_track
lazy from scoring.prediction.sequences import read_combined_file, read_separate_files


@click.command("pcfg-predict-eval")
@click.argument("grammar", type=click.Path())
@click.argument("actual", metavar="ACTUAL|COMBINED", type=click.Path())
@click.argument("predicted", type=click.Path(), required=False)
@click.option("--intermediate", is_flag=True, help="Print a line, and any dumps, at each step.")
@click.option("--dump-stacks", is_flag=True, help="Print the expansion stacks that survive.")
@click.option("--dump-terms", is_flag=True, help="Print the distribution of the next symbol.")
@click.option("--ngrams", is_flag=True, help="Compare with an n-gram predictor.")
@click.option("--prob-rand", type=click.FloatRange(0, 1), metavar="FLOAT", help="Compare with this rate of hits.")
@click.option(
    "--mode",
    type=click.Choice(["stream", "sentence"]),
    default="stream",
    show_default=True,
    help="Whether the symbols between empty lines are any number of sentences, or just one.",
)
@click.option(
    "-n", "max_symbols", type=click.IntRange(1), metavar="INT", help="Process no more than this many symbols."
)
@click.option("-o", "output", type=click.Path(dir_okay=False), default="-", help="Write to this file.")
@click.option(
    "-R", "--margin-right", type=click.IntRange(0), default=0, metavar="INT", help="Wrap stacks to this width."
)
def pcfg_predict_eval(
    grammar: str,
    actual: str,
    predicted: str | None,
    intermediate: bool,
    dump_stacks: bool,
    dump_terms: bool,
    ngrams: bool,
    prob_rand: float | None,
    mode: str,
    max_symbols: int | None,
    output: str,
    margin_right: int,
) -> None:
    """Score predictions of a sequence against its grammar's bound."""
    if prob_rand is not None and math.isnan(prob_rand):
        raise click.BadParameter("give a number from 0 to 1.", param_hint="--prob-rand")
    parsed_grammar = read_grammar(read_argument(grammar))
    if predicted is None:
        stream, predictions = read_combined_file(read_argument(actual), max_symbols)
    else:
        stream, predictions = read_separate_files(read_argument(actual), read_argument(predicted), max_symbols)
    evaluation = StreamEvaluation(parsed_grammar, stream, predictions, is_one_sentence=mode == "sentence")
    listing = StepListing(
        evaluation, shows_steps=intermediate, shows_stacks=dump_stacks, shows_terminals=dump_terms, margin=margin_right
    )
    if not intermediate:
        with show_progress():
            evaluation.parse_until(len(evaluation.steps))
    with click.open_file(output, "w", encoding="utf-8", lazy=True) as file:
        for line in listing:
            file.write(f"{line}\n")
        file.write(format_result(evaluation.compute_result(ngrams, prob_rand)))


@click.command(context_settings={"show_default": True})
@click.argument("grammar", type=click.Path())
@click.option("-o", "--output", type=click.Path(file_okay=False, path_type=Path), default=".", help="Where to write.")
@click.option("--seed", type=click.IntRange(0), metavar="INT", help="Keep it secret. By default, a new one is printed.")
@click.option("--train", type=click.IntRange(0), default=1000, metavar="INT", help="How many training sequences.")
@click.option("--prefixes", type=click.IntRange(1), default=1000, metavar="INT", help="How many prefixes.")
@click.option("--shortest", type=click.IntRange(1), default=5, metavar="INT", help="The fewest symbols in a prefix.")
@click.option("--longest", type=click.IntRange(1), default=30, metavar="INT", help="The most symbols in a prefix.")
@click.option("--force", is_flag=True, help="Replace existing files.")
def generate(
    grammar: str, output: Path, seed: int | None, train: int, prefixes: int, shortest: int, longest: int, force: bool
) -> None:
    """Sample a prediction track from a grammar: train.txt, input.txt and gold.txt."""
    paths = {name: output / f"{name}.txt" for name in ("train", "input", "gold")}
    if seed is None:
        # With a seed that anyone could guess, whoever learnt the grammar could sample gold again.
        seed = secrets.randbits(64)
    try:
        for path in paths.values():
            if path.exists() and not force:
                raise Refused("already exists. Choose another directory with -o, or add --force.", str(path))
        parsed_grammar = read_grammar(read_argument(grammar))
        with show_progress():
            files = generate_track(
                parsed_grammar, seed, train_count=train, prefix_count=prefixes, min_length=shortest, max_length=longest
            )
        output.mkdir(parents=True, exist_ok=True)
        for name, path in paths.items():
            path.write_bytes(getattr(files, name).encode())
    except OSError as error:
        raise Refused(f"cannot be written ({error.strerror}). Choose another directory.", str(output)) from None
    click.echo(f"Wrote {', '.join(map(click.format_filename, paths.values()))} with --seed {seed}.")
