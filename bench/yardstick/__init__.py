"""Measures a server beside Redis and Valkey in one run."""
