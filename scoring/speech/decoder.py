"""The decoder: CTC beam search over a prefix tree of morphs, with a language model."""

import numpy as np

from scoring.speech.language_model import LanguageModel
from scoring.speech.search_kernels import ROOT_NODE, PrefixTree, SearchSettings, search_utterance
from scoring.text.ragged import RaggedArray
from scoring.text.ranges import Array


class Decoder:
    def __init__(self, model: LanguageModel, spellings: RaggedArray, settings: SearchSettings) -> None:
        """`spellings` has the units of each token of `model`."""
        self._model = model
        self._settings = settings
        self._tree = build_prefix_tree(spellings, settings.lm_weight * model.unigram_log_probabilities)
        # A hypothesis continues with a blank, with its last unit, into each child, and with each token of a child.
        child_counts = np.diff(self._tree.child_offsets)
        child_token_counts = np.diff(self._tree.token_offsets[self._tree.child_offsets])
        self._max_successors = 2 + int((child_counts + child_token_counts).max())

    def decode_utterance(self, log_posteriors: Array) -> tuple[list[int], float]:
        """Return the tokens of the best path through `log_posteriors`, and its score. It releases the GIL."""
        frames = np.array(log_posteriors, np.float64, order="C")
        tokens = np.empty(len(frames), np.int32)
        token_count, score = search_utterance(
            frames, self._model.arrays, self._tree, self._settings, self._max_successors, tokens
        )
        return tokens[:token_count][::-1].tolist(), score


def build_prefix_tree(spellings: RaggedArray, token_scores: Array) -> PrefixTree:
    """Build the tree of the tokens that have a spelling, one level at a time."""
    lengths = np.diff(spellings.offsets)
    spelled_tokens = np.flatnonzero(lengths)
    node_by_token = np.zeros(len(lengths), np.int64)
    lookahead_scores = np.full(len(spellings.values) + 1, -np.inf)
    edges_by_level = []
    node_count = 1
    active_tokens = spelled_tokens
    for depth in range(lengths.max()):
        parents = node_by_token[active_tokens]
        units = spellings.values[spellings.offsets[active_tokens] + depth]
        np.maximum.at(lookahead_scores, parents, token_scores[active_tokens])
        edges, edge_indices = np.unique((parents << 32) | units, return_inverse=True)
        edges_by_level.append(edges)
        node_by_token[active_tokens] = node_count + edge_indices
        node_count += len(edges)
        active_tokens = active_tokens[lengths[active_tokens] > depth + 1]
    lookahead_scores[ROOT_NODE] = 0

    # Edge i leads to node i + 1.
    edge_parents, edge_units = np.divmod(np.concatenate(edges_by_level), 1 << 32)
    tokens = spelled_tokens[np.argsort(node_by_token[spelled_tokens], kind="stable")]
    nodes = np.arange(node_count + 1)
    return PrefixTree(
        units=np.append(0, edge_units),
        child_offsets=1 + np.searchsorted(edge_parents, nodes),
        lookahead_scores=lookahead_scores[:node_count],
        token_offsets=np.searchsorted(node_by_token[tokens], nodes),
        tokens=tokens,
    )
