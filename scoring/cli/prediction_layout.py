"""The text that pcfg-predict-eval prints."""

from collections.abc import Iterator, Mapping

from scoring.prediction.evaluation import StreamEvaluation
from scoring.prediction.grammar import quote_symbol
from scoring.prediction.kernels import TIE_TOLERANCE
from scoring.prediction.stacks import ExpansionStacks, Stack


def format_result(result: Mapping[str, int | float]) -> str:
    fields = []
    for name, value in result.items():
        text = str(value) if isinstance(value, int) else f"{value:.8f}"
        fields.append(f'"{name}" : {text}')
    return "{\n" + ",\n".join(fields) + "\n}\n"


class StepListing:
    """The step lines and dumps that come before the result. A `margin` of 0 wraps no line."""

    def __init__(
        self, evaluation: StreamEvaluation, *, shows_steps: bool, shows_stacks: bool, shows_terminals: bool, margin: int
    ) -> None:
        self._evaluation = evaluation
        self._shows_steps = shows_steps
        self._shows_terminals = shows_terminals
        self._margin = margin
        self._stacks = ExpansionStacks(evaluation.parser) if shows_stacks else None

    def __iter__(self) -> Iterator[str]:
        evaluation = self._evaluation
        symbols = evaluation.actual.symbols
        sentence_starts = {0, *evaluation.actual.breaks}
        hit_count = 0
        bound = 0.0
        for step, (symbol, prediction) in enumerate(zip(symbols, evaluation.predicted, strict=True)):
            if self._stacks:
                self._stacks.expand_stacks(step, starts_sentence=step in sentence_starts)
            if self._shows_steps:
                evaluation.parse_until(step + 1)
                yield from self._format_dumps(evaluation.parser.get_distribution() if self._shows_terminals else {})
                max_probability = evaluation.steps["prob_max"][step]
                hit_count += symbol == prediction
                bound += max_probability
                quoted_prediction = "?" if prediction is None else quote_symbol(prediction)
                yield (
                    f"step {step}: actual {quote_symbol(symbol)}, predicted {quoted_prediction}, "
                    f"prob_max {max_probability:.8f}, npredict {hit_count}, wpredict_max {bound:.8f}"
                )
            if self._stacks:
                self._stacks.accept_terminal(symbol)
        if self._stacks:
            self._stacks.expand_stacks(len(symbols), starts_sentence=False)
        yield from self._format_dumps(evaluation.compute_final_distribution() if self._shows_terminals else {})

    def _format_dumps(self, distribution: Mapping[str, float]) -> Iterator[str]:
        for stack in self._stacks or ():
            yield from self._format_stack(stack)
        max_probability = max(distribution.values(), default=0)
        for symbol, probability in distribution.items():
            star = " *" if probability >= max_probability - TIE_TOLERANCE else ""
            yield f"{probability:.8f} {quote_symbol(symbol)}{star}"

    def _format_stack(self, stack: Stack) -> Iterator[str]:
        line = f"{stack.probability:.8f} {quote_symbol(stack.terminal)}"
        for name, start_step in stack.nonterminals:
            frame = f"<- {name} [{start_step}]"
            if self._margin and len(line) + 1 + len(frame) > self._margin:
                yield line
                line = frame
            else:
                line += f" {frame}"
        yield line
