"""From audio to the files of a speech track. `audio`, `model` and `writer` need the extra `speech`."""
