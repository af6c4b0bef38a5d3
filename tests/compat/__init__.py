"""Tests against the real peers and clients."""
