"""A repo of its own on disk, from allocation to removal. Knows no test framework."""
