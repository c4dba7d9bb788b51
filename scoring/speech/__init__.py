"""A segmentation evaluated by the speech recognizer built from it: Competition 2 of Morpho Challenge 2005."""

from scoring.speech.task import Speech

__all__ = ["Speech"]
