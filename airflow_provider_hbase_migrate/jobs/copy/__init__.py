"""Copy a table between two clusters."""
