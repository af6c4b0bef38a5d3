"""Tests of the real server process: what the in-process tests cannot show."""
