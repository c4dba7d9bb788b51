"""Error analyses, comparisons and plots, for the server's pages and for standalone HTML files.

A worker builds the stored form, and a page renders part of it. Rendering imports no numeric library.
"""
