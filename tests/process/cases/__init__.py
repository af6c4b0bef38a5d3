"""Recorded command sequences, each standing for a fault that users of such servers have reported."""
