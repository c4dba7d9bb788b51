"""Dependency parsing of raw text, by the measures of the CoNLL 2018 and IWPT 2020 shared tasks."""

from scoring.dependencies.task import Dependencies

__all__ = ["Dependencies"]
