"""What is particular to the C program evalb: its parameter files, its own rules and its output."""
