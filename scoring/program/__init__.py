"""An organizer's own scoring program, run in a sandbox. docs/programs.md describes it."""
