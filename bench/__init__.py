"""Benchmarks: `yardstick` measures whole servers side by side, and `micro` the C++ structures."""
