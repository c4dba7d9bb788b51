"""Leaderboards as JSON, CSV and LaTeX. Every export is built from what `visibility` returns."""
