"""Kerberos and TLS, shared by the protocols."""
