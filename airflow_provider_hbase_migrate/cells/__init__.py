"""Cells in bulk: encoding, key ranges, value types, pivots and digests."""
