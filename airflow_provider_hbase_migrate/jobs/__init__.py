"""The jobs, and the runner that they share."""
