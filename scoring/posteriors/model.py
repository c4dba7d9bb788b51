"""An acoustic model from transformers, with a CTC output layer."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from transformers import AutoFeatureExtractor, AutoModelForCTC, AutoTokenizer

from scoring.errors import Refused

MIN_SECONDS = 0.25
"""Shorter recordings are padded with silence, as a model's convolutions need a minimum length."""
MODEL_HINT = "Give the name or the directory of a speech recognition model that was trained with CTC."


class AcousticModel:
    def __init__(self, name: str) -> None:
        """Load a model by its `name` on the Hugging Face hub, or its directory. Code in a model is never run."""
        try:
            self._network, loading_info = AutoModelForCTC.from_pretrained(
                name, dtype=torch.float32, output_loading_info=True, trust_remote_code=False
            )
            # transformers initializes missing weights randomly.
            if any("head" in key for key in loading_info["missing_keys"]):
                raise ValueError("it has no trained output layer")
            self._feature_extractor = AutoFeatureExtractor.from_pretrained(name, trust_remote_code=False)
            tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        except (OSError, ValueError, TypeError, RuntimeError, ImportError, SafetensorError) as error:
            reason = str(error).strip().partition("\n")[0].rstrip(".")
            raise Refused(f"cannot be loaded ({reason}). {MODEL_HINT}", name) from None
        self.sample_rate: int = self._feature_extractor.sampling_rate
        silence = np.zeros(self.sample_rate, np.float32)
        token_count = self.compute_probabilities(silence).shape[1]
        self.token_spellings = _get_token_spellings(tokenizer, token_count)
        """The text of each column that `compute_probabilities` returns."""
        if not any(self.token_spellings):
            raise Refused(f"has no letters in its vocabulary. {MODEL_HINT}", name)

    def compute_probabilities(self, samples: NDArray[np.float32]) -> NDArray[np.float32]:
        """Return an array with a row for each frame and a column for each token."""
        padding = max(0, int(MIN_SECONDS * self.sample_rate) - len(samples))
        padded_samples = np.pad(samples, (0, padding))
        features = self._feature_extractor(padded_samples, sampling_rate=self.sample_rate, return_tensors="pt")
        with torch.inference_mode():
            logits = self._network(**features).logits
            return logits[0].softmax(-1).numpy()


def _get_token_spellings(tokenizer: Any, token_count: int) -> list[str]:
    """Return each token's text, with a space for a word boundary and "" for a special token."""
    token_by_id = {token_id: token for token, token_id in tokenizer.get_vocab().items()}
    backend = getattr(tokenizer, "backend_tokenizer", None)
    decoder = getattr(backend, "decoder", None)
    word_delimiter = getattr(tokenizer, "word_delimiter_token", None)
    special_tokens = set(tokenizer.all_special_tokens)

    def spell_token(token: str) -> str:
        if token == word_delimiter:
            return " "
        # Models differ in which special token is the blank, and many declare only some special tokens.
        is_bracketed = len(token) > 2 and token[0] + token[-1] in ("<>", "[]")
        if token in special_tokens or is_bracketed:
            return ""
        if not decoder:
            return token.replace("▁", " ")
        # A decoder drops the space before the first piece, so a dummy piece goes first.
        text = decoder.decode(["a", token])[1:]
        # An incomplete UTF-8 sequence decodes to U+FFFD, and spells nothing.
        return text.replace("\ufffd", "")

    return [spell_token(token_by_id.get(token_id, "")) for token_id in range(token_count)]
