"""Labelled brackets, as evalb counts them, with every sentence in the score."""

lazy from scoring.parsing.task import Parsing

__all__ = ["Parsing"]
