"""Morph boundaries by word type: the measure of Morpho Challenge 2005."""

from scoring.segmentation.task import Segmentation

__all__ = ["Segmentation"]
