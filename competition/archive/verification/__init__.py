"""Verifying a results archive, which is untrusted input. No module of this package may load Django."""
