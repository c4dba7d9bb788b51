"""Canonical morphemes of words or sentences: the measure of SIGMORPHON 2022."""

from scoring.morphemes.task import Morphemes

__all__ = ["Morphemes"]
