"""Writing cells to a table, for every job that does."""
