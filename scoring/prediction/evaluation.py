"""Predictions of a whole sequence against the grammar's bound, as QSMM's pcfg-predict-eval scores them."""

from collections.abc import Sequence
from contextlib import suppress

from scoring.prediction.grammar import Grammar
from scoring.prediction.kernels import FOLLOWS_BREAK
from scoring.prediction.metrics import compute_efficiency, count_ngram_hits
from scoring.prediction.parser import ParseError, Parser
from scoring.prediction.sequences import SymbolStream


class StreamEvaluation:
    def __init__(
        self, grammar: Grammar, actual: SymbolStream, predicted: Sequence[str | None], is_one_sentence: bool = False
    ) -> None:
        self.actual = actual
        self.predicted = predicted
        self.parser = Parser(grammar, is_one_sentence)
        self.steps = self.parser.create_steps(actual.symbols)
        self.steps["start"][actual.breaks] = FOLLOWS_BREAK
        self._parsed_count = 0

    def parse_until(self, stop: int) -> None:
        """Fill in the steps before `stop`."""
        try:
            self.parser.parse_steps(self.steps, self._parsed_count, stop)
        except ParseError as error:
            raise self.actual.build_error(error.format_message(self.actual.symbols[error.step]), error.step) from None
        self._parsed_count = stop

    def compute_final_distribution(self) -> dict[str, float]:
        """Return what could follow the whole sequence."""
        self.parse_until(len(self.steps))
        # No terminal is empty, so the parser predicts and does not advance.
        with suppress(ParseError):
            self.parser.parse_steps(self.parser.create_steps([""]))
        return self.parser.get_distribution()

    def compute_result(self, ngrams: bool = False, prob_rand: float | None = None) -> dict[str, int | float]:
        """Return the values that pcfg-predict-eval prints, under its names and in its order."""
        length = len(self.steps)
        self.parse_until(length)
        bound = float(self.steps["prob_max"].sum())
        pairs = zip(self.actual.symbols, self.predicted, strict=True)
        hit_count = sum(actual == predicted for actual, predicted in pairs)
        counts: dict[str, int | float] = {"seq_len": length, "wpredict_max": bound, "npredict_actual": hit_count}
        rates = {"prob_wpredict_max": bound / length, "prob_npredict_actual": hit_count / length}
        efficiencies = {}
        if ngrams:
            ngram_hit_count = count_ngram_hits(self.actual.symbols)
            counts["npredict_ngram"] = ngram_hit_count
            rates["prob_npredict_ngram"] = ngram_hit_count / length
            efficiencies["efficiency_ngram, %"] = float(100 * compute_efficiency(hit_count, ngram_hit_count, bound))
        if prob_rand is not None:
            counts["wpredict_rand"] = float(prob_rand * length)
            rates["prob_npredict_rand"] = float(prob_rand)
            efficiency = compute_efficiency(hit_count / length, prob_rand, bound / length)
            efficiencies["efficiency_rand, %"] = float(100 * efficiency)
        return counts | rates | efficiencies
