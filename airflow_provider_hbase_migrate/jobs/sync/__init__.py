"""Keep a copy current while its source is written to."""
