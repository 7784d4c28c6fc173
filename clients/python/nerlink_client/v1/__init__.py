"""Stubs of `nerlink.v1`, written by scripts/generate-stubs."""
