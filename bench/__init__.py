"""Faber beside the fastest peers that we know. docs/performance.md has the method, and the results."""
