"""Typed spans of text, such as named entities: first-best, n-best and confidence evaluation."""

from scoring.chunking.task import Chunking

__all__ = ["Chunking"]
