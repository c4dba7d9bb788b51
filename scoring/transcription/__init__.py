"""The error rate of transcripts, over words, letters or phonemes."""

from scoring.transcription.task import Transcription

__all__ = ["Transcription"]
