"""What any site needs to run: its environment, start-up, database locks, storage backends, logs and web server."""
