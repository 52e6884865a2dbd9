"""Runs a drawn run in a drawn namespace step by step, under a slot and under `reserve`, and compares the three.

docs/resilience.md has the method.
"""

# `make test` tries these few, which between them draw nearly everything. `make test-all` tries all.
QUICK_SEEDS = (1, 6, 11, 29, 38, 55, 64, 65)
SLOW_SEEDS = range(1, 201)
# For `reuse`, which compares sweeps with seats and without.
REUSE_SEEDS = range(1, 9)
