"""Readers for CoNLL columns, JSON Lines and lists of tags. Participants read their messages, so none sees gold."""
