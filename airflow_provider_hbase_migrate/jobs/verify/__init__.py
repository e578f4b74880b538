"""Compare a table with what it should hold."""
