"""Tests that drive real server processes. The in-process C++ tests are in the folders named after the layers."""
