"""Elapsed time, CPU time and peak memory, for benchmarks that run one job at several sizes.

Run as a script, it runs a command and writes that command's cost to standard error.
"""

import json
import resource
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

lazy import scoring  # As a script, this module must stay small.

RELEASE_SCRIPT = Path(__file__).parent / "peers" / "earlier_release.py"
PREPARED_LABEL = "scoring, gold prepared"
RELEASE_LABEL = "the release, gold prepared"


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float | None = None


def get_minimum_cost(measurements):
    return Cost(*map(min, zip(*measurements, strict=True)))


def measure_call(function, repeats):
    """Return the minimum cost of `repeats` calls, and the last call's result."""
    measurements = []
    for _ in range(repeats):
        start_time = time.perf_counter()
        start_cpu_time = time.process_time()
        result = function()
        measurements.append((time.perf_counter() - start_time, time.process_time() - start_cpu_time))
    return get_minimum_cost(measurements), result


def measure_command(command, repeats):
    """Return the minimum cost of `repeats` runs, and the last run's output.

    A child inherits its parent's peak memory, so a small intermediate process starts the command.
    """
    measurements = []
    for _ in range(repeats):
        process = subprocess.run([sys.executable, "-P", __file__, *map(str, command)], capture_output=True, check=False)
        if process.returncode:
            sys.exit(process.stderr.decode())
        measurements.append(json.loads(process.stderr.splitlines()[-1]))
    return get_minimum_cost(measurements), process.stdout.decode()


def measure_prepared(bench, task, gold_path, system_path, repeats, **options):
    """Time scoring with gold prepared. Return the costs by label, and the last report.

    With `--peer release=PYTHON`, the release's calls alternate with ours, so that a slow period affects both.
    """
    gold = scoring.prepare(task, gold_path, **options)
    measurements = defaultdict(list)

    def score_system():
        report = gold.score(system_path)
        assert report.metrics
        return report

    with ExitStack() as stack:
        release = None
        if "release" in bench.peers:
            job = json.dumps([task, gold_path, system_path, options], default=str)
            command = [bench.peers["release"], "-I", RELEASE_SCRIPT, job]
            release = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        for _ in range(repeats):
            if release:
                release.stdin.write(b"\n")
                release.stdin.flush()
                measurements[RELEASE_LABEL].append(json.loads(release.stdout.readline()))
            cost, report = measure_call(score_system, 1)
            measurements[PREPARED_LABEL].append((cost.seconds, cost.cpu_seconds))
    return {label: get_minimum_cost(values) for label, values in measurements.items()}, report


def get_input_sizes(base_size, scale):
    """Return a small size and the base size, each with its number of copies. A `scale` above 1 adds a large size."""
    size = int(base_size * min(scale, 1))
    sizes = [(max(size // 500, 20), 1), (size, 1)]
    if scale > 1:
        sizes.append((size, round(scale)))
    return sizes


def print_costs(peer_cost, costs, base_costs=None):
    """Print each cost with its speed-up over `peer_cost`, if any, and its growth from `base_costs`, if any."""
    rows = {"the peer": peer_cost, **costs} if peer_cost else costs
    for label, cost in rows.items():
        speedup = f"{peer_cost.seconds / cost.seconds:6.1f}x" if peer_cost else ""
        cpu_speedup = f"{peer_cost.cpu_seconds / cost.cpu_seconds:6.1f}x" if peer_cost else ""
        line = f"  {label:<30}{cost.seconds:8.3f} s {speedup:7}   CPU {cost.cpu_seconds:7.3f} s {cpu_speedup:7}"
        line += f"{cost.megabytes:7.0f} MB" if cost.megabytes else " " * 10
        if base_costs and label in base_costs:
            line += f"   grew: {format_ratios(cost, base_costs[label])}"
        print(line.rstrip(), flush=True)
    if RELEASE_LABEL in costs and PREPARED_LABEL in costs:
        print(f"  prepared, against the release: {format_ratios(costs[PREPARED_LABEL], costs[RELEASE_LABEL])}")


def format_ratios(cost, base_cost):
    quantities = zip(("time", "CPU", "memory"), cost, base_cost, strict=True)
    return ", ".join(f"{name} {value / base_value:.2f}x" for name, value, base_value in quantities if value)


def run_at_each_size(title, base_size, scale, measure):
    """Run a job at each input size. `measure(size, copies)` returns the peer's cost, or None, and costs by label."""
    previous_costs = None
    for size, copies in get_input_sizes(base_size, scale):
        print(f" {size * copies:,} {title}", flush=True)
        peer_cost, costs = measure(size, copies)
        print_costs(peer_cost, costs, previous_costs if copies > 1 else None)
        previous_costs = costs


def main():
    start_time = time.perf_counter()
    subprocess.run(sys.argv[1:], check=True)
    seconds = time.perf_counter() - start_time
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(json.dumps([seconds, usage.ru_utime + usage.ru_stime, megabytes]), file=sys.stderr)


if __name__ == "__main__":
    main()
