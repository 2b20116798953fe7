"""Protocols, the ledger, statistics and verdicts."""
