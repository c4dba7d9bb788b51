"""The context that every benchmark receives, and the check that Goldboard and a peer give the same results.

A benchmark is a module of this package with a function `run(bench: Bench)`. The module `costs` does the timing.
"""

import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Bench:
    directory: Path
    """A temporary directory for the generated files."""
    seed: int
    scale: float
    """Multiplies the size of the inputs."""
    peers: dict[str, Path]

    def get_peer(self, name):
        if name not in self.peers:
            sys.exit(f"This benchmark needs --peer {name}=PATH.")
        return self.peers[name]


def assert_same_results(result, peer_result):
    if result != peer_result:
        sys.exit(f"The results differ: Goldboard gives {result}, the peer gives {peer_result}.")
