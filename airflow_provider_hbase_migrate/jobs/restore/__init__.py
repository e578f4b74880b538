"""Restore tables from a backup, and verify a table against one."""
