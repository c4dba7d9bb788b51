"""Word segmentation of running text, in the format and by the measure of the SIGHAN bakeoffs."""

from scoring.tokenization.task import Tokenization

__all__ = ["Tokenization"]
