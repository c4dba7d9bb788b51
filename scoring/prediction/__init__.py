"""Next-symbol prediction, against the bound of the grammar that generated the symbols."""

lazy from scoring.prediction.task import Prediction

__all__ = ["Prediction"]
