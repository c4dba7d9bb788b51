"""Convert a bundle of Codabench (version 2) or CodaLab (version 1) into a competition's files."""
