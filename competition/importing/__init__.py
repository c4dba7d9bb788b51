"""Read competition.toml and its files, and validate them into plain data. `services.competitions` saves the data."""
