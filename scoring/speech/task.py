"""The `speech` task. The modules that need Numba are imported when there are files to read."""

import io
from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from scoring import progress
from scoring.errors import Refused, format_count, format_examples, quote_text
from scoring.files import Source
from scoring.metrics import AnyMetric
from scoring.report import Evidence, Tally
from scoring.segmentation.task import Segmentation
from scoring.speech.alphabet import Alphabet
from scoring.speech.metrics import build_metrics
from scoring.speech.options import SpeechOptions
from scoring.speech.readers import read_posteriors, validate_same_ids
from scoring.task import Excerpt, Task
from scoring.text.ranges import Array
from scoring.transcription.evidence import build_evidence, format_evidence
from scoring.transcription.metrics import COUNTS, Units, count_edits
from scoring.transcription.readers import format_transcripts, read_references
lazy from scoring.segmentation.readers import read_segmentations
lazy from scoring.speech.corpus import Corpus, intern_words, read_corpus
lazy from scoring.speech.pipeline import recognize_utterances, train_morph_model

MAX_BACKPOINTERS = 200_000_000
"""For one utterance. The search reserves one for each hypothesis of each frame."""


class Speech(Task[SpeechOptions]):
    name = "speech"
    version = 1
    title = "Letter or phoneme error rate of a speech recognizer built from a segmentation"
    item = "utterance"
    formats = {
        **Segmentation.formats,
        "gold": "On each line an utterance id, a TAB or a space, and its reference text; or the text and then (id).",
    }
    counts = COUNTS
    option_type = SpeechOptions
    needs_input = True
    slow = True
    parent_task = "segmentation"
    example = ("u1\tcats\n", "cat\ncat s\n")

    def __init__(self, gold: Source, input: Source | None, options: SpeechOptions) -> None:
        super().__init__(gold, input, options)
        corpus_source = options.get_required_file("corpus")
        posteriors_source = options.get_required_file("posteriors")
        self._alphabet = Alphabet(options.get_required_file("units"), options.spelling)
        posteriors = read_posteriors(posteriors_source, self._alphabet.unit_count)
        references = read_references(gold, known_ids=posteriors)
        validate_same_ids(gold, references.texts, posteriors_source, posteriors)
        self.notes += references.notes
        self._references = references.texts
        self._posteriors = [posteriors[utterance_id] for utterance_id in references.texts]
        self._validate_beam()

        reference_text = "".join(f"{text}\n" for text in references.texts.values())
        if not reference_text.strip():
            raise gold.refuse("has ids but no text. Write each utterance's reference after its id.")
        self._alphabet.validate_letters(reference_text, gold)
        self._corpus, self._word_list = read_corpus(corpus_source, input)
        self._alphabet.validate_letters(self._corpus.words.join_lines().decode(), corpus_source)
        if input is not None:
            self._alphabet.validate_letters(self._word_list.words.join_lines().decode(), input)
        self._reference_corpus = Corpus(*intern_words(reference_text.encode()), self._word_list)

        unlisted_words = self._corpus.words[self._corpus.word_list_rows < 0]
        if len(unlisted_words):
            count = format_count(len(unlisted_words), "corpus word")
            examples = format_examples([quote_text(word) for word in unlisted_words[:5].to_list()], len(unlisted_words))
            self.notes.append(f"The word list lacks {count}, left whole: {examples}.")

    @classmethod
    def metrics(cls, options: SpeechOptions) -> Sequence[AnyMetric]:
        return build_metrics(counts_phonemes=options.spelling is not None)

    @classmethod
    def ranking(cls, options: SpeechOptions) -> Sequence[str]:
        return ("error_rate",)

    @classmethod
    def headline(cls, options: SpeechOptions) -> Sequence[str]:
        return ("error_rate", "word_error_rate", "perplexity", "lexicon_size")

    @classmethod
    def check(cls, input: Source, system: Source, options: SpeechOptions) -> Sequence[str]:
        return Segmentation.check(input, system, options)

    def tally(self, system: Source) -> Tally:
        silent_letters = self._alphabet.silent_letters
        segmentations = read_segmentations(system, self._word_list, self.options.max_missing)
        model = train_morph_model(self._corpus, segmentations, self.options.order, silent_letters)
        hypotheses, path_scores = recognize_utterances(model, self._alphabet, self._posteriors, self.options)

        progress.report_stage("Counting errors")
        log_probabilities, unknown_counts = model.score_sentences(self._reference_corpus, segmentations, silent_letters)
        table = self._count_errors(hypotheses)
        table["log_probability"] = log_probabilities
        table["unknown_words"] = unknown_counts
        table["path_score"] = np.array(path_scores)
        table["lexicon_size"] = np.full(len(hypotheses), len(model.morphs))
        return Tally(table, segmentations.feedback, partial(self._build_evidence, hypotheses))

    def tally_missing(self) -> Tally:
        """Count every reference as deleted. Recognizing whole words would give an absent team a good score."""
        hypotheses = [""] * len(self._references)
        table = self._count_errors(hypotheses)
        table["log_probability"] = np.zeros(len(hypotheses))
        table["unknown_words"] = table["word_reference"].copy()
        table["path_score"] = np.zeros(len(hypotheses))
        table["lexicon_size"] = np.zeros(len(hypotheses), np.int64)
        return Tally(table, [], partial(self._build_evidence, hypotheses))

    @cached_property
    def keys(self) -> Sequence[str]:
        return list(self._references)

    def excerpt(self, rows: Sequence[int]) -> Excerpt:
        utterance_ids = [self.keys[row] for row in rows]
        references = {utterance_id: self._references[utterance_id] for utterance_id in utterance_ids}
        return Excerpt(format_transcripts(references), None)

    def describe(self, evidence: Evidence) -> str:
        return format_evidence(evidence)

    @classmethod
    def precompile(cls) -> None:
        gold_text, system_text = cls.example
        units = ["<blank>", "<w>", "c", "a", "t", "s"]
        spoken_columns = [units.index(unit) for unit in [*"cats", "<w>"]]
        posteriors = io.BytesIO()
        np.savez(posteriors, u1=20 * np.eye(len(units))[spoken_columns] - 20)
        words = Source("example", b"cat\ncats\n")
        option_values = {
            "corpus": words,
            "posteriors": Source("example", posteriors.getvalue()),
            "units": Source("example", "\n".join(units).encode()),
        }
        task = cls(Source("example", gold_text.encode()), words, SpeechOptions.parse(option_values))
        task.tally(Source("example", system_text.encode()))
        Segmentation.precompile()

    def _validate_beam(self) -> None:
        frame_count = max(map(len, self._posteriors))
        if self.options.beam * frame_count > MAX_BACKPOINTERS:
            max_beam = MAX_BACKPOINTERS // frame_count
            raise Refused(f"option 'beam': at most {max_beam:,} for an utterance of {frame_count:,} frames.")

    def _count_errors(self, hypotheses: Sequence[str]) -> dict[str, Array]:
        """Return the edit counts in letters or phonemes, and those in words under the prefix "word_"."""
        references = self._references.values()
        unit_counts = count_edits(map(self._split_units, references), map(self._split_units, hypotheses))
        word_counts = count_edits(map(str.split, references), map(str.split, hypotheses))
        return unit_counts | {f"word_{name}": column for name, column in word_counts.items()}

    def _build_evidence(self, hypotheses: Sequence[str], row: int) -> Evidence:
        utterance_id = self.keys[row]
        reference = self._references[utterance_id]
        return build_evidence(utterance_id, self._split_units(reference), self._split_units(hypotheses[row]))

    def _split_units(self, text: str) -> Units:
        if not self.options.count_spaces:
            text = text.replace(" ", "")
        return self._alphabet.spell_text(text) if self.options.spelling else text
