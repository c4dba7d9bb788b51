"""All pairs of 30 systems against a loop over scipy.stats.permutation_test, whose time is scaled up from two pairs."""

import sys
from functools import partial

import numpy as np
from scipy import stats

from scoring.metrics import build_f_metrics
from scoring.significance.statistics import estimates, get_trial_count, paired_tests
from tests.benchmarks.costs import Cost, measure_call, run_at_each_size

F = build_f_metrics(lambda table: (table["matched"], table["predicted"], table["gold"]))[0]
ITEM_COUNT = 10_000
SYSTEM_COUNT = 30
PEER_PAIR_COUNT = 2


def generate_tables(seed, system_count, item_count):
    rng = np.random.default_rng(seed)
    gold = rng.integers(1, 40, item_count)
    for accuracy in np.linspace(0.8, 0.83, system_count):
        matched = rng.binomial(gold, accuracy)
        table = {"matched": matched, "predicted": matched + rng.binomial(gold, 1 - accuracy), "gold": gold}
        yield {name: column.astype(np.uint8) for name, column in table.items()}


def compute_scipy_p_value(a, b, trial_count, seed):
    """SciPy swaps scalars, so each item's two terms are packed into one integer, which is its fastest form."""

    def compute_f_measure(packed, axis):
        sums = packed.sum(axis)
        return 2 * (sums >> 32) / (sums & 0xFFFFFFFF)

    return stats.permutation_test(
        [(table["matched"].astype(np.int64) << 32) + table["predicted"] + table["gold"] for table in (a, b)],
        lambda x, y, axis: abs(compute_f_measure(x, axis) - compute_f_measure(y, axis)),
        permutation_type="samples",
        vectorized=True,
        n_resamples=trial_count,
        batch=100,
        alternative="greater",
        rng=seed,
    ).pvalue


def run(bench):
    print(
        f" The peer's time is extrapolated from {PEER_PAIR_COUNT} pairs, at {get_trial_count(SYSTEM_COUNT):,} trials."
    )
    run_at_each_size(f"items, {SYSTEM_COUNT} systems", ITEM_COUNT, bench.scale, partial(measure_costs, bench.seed))


def measure_costs(seed, size, copies):
    tables = list(generate_tables(seed, SYSTEM_COUNT, size * copies))
    trial_count = get_trial_count(SYSTEM_COUNT)
    costs = {}
    costs["all pairs"], pairs = measure_call(lambda: paired_tests(F, tables, seed=seed), 3)
    costs["all intervals"], _ = measure_call(lambda: estimates(F, tables, seed=seed), 2)
    sampled_pairs = sorted(pairs, key=lambda pair: abs(pair.p_value - 0.1))[:PEER_PAIR_COUNT]
    peer_cost, peer_p_values = measure_call(
        lambda: [compute_scipy_p_value(tables[pair.a], tables[pair.b], trial_count, seed) for pair in sampled_pairs], 1
    )
    for pair, p_value in zip(sampled_pairs, peer_p_values, strict=True):
        if abs(pair.p_value - p_value) > 0.03:
            sys.exit(f"The p-values differ by more than chance: {pair.p_value} here, {p_value} from SciPy.")
    scale = len(pairs) / PEER_PAIR_COUNT
    return Cost(scale * peer_cost.seconds, scale * peer_cost.cpu_seconds), costs
