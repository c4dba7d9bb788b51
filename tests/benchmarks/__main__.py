"""python -m tests.benchmarks [NAME...] --peer NAME=PATH"""

import pkgutil
import secrets
import tempfile
from importlib import import_module
from pathlib import Path

import click

from tests.benchmarks.harness import Bench

MODULE_NAMES = {module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])}
BENCHMARK_NAMES = sorted(MODULE_NAMES - {"__main__", "costs", "harness"})
PEER_HELP = "A program to compare with. release=PYTHON names an interpreter that has an earlier Goldboard installed."


def parse_peers(_context, _parameter, values):
    peers = {}
    for value in values:
        name, _, path = value.partition("=")
        # Symbolic links stay unresolved: a virtual environment's interpreter is one.
        peers[name] = Path(path).expanduser().absolute()
        if not peers[name].exists():
            raise click.BadParameter(f"{name} needs the path of a program or of its data.")
    return peers


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(BENCHMARK_NAMES))
@click.option("--peer", "peers", metavar="NAME=PATH", multiple=True, callback=parse_peers, help=PEER_HELP)
@click.option("--seed", type=int, default=lambda: secrets.randbelow(10**6), help="By default, a random one.")
@click.option("--scale", default=1.0, help="Multiplies the size of the inputs.")
def main(names, peers, seed, scale):
    """Time Goldboard and its peers on the same generated files, and check that their results agree."""
    for name in names or BENCHMARK_NAMES:
        print(f"{name} (seed {seed}, scale {scale:g})", flush=True)
        with tempfile.TemporaryDirectory() as directory:
            import_module(f"tests.benchmarks.{name}").run(Bench(Path(directory), seed, scale, peers))


main()
