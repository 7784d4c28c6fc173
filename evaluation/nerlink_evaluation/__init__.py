"""Scores any entity linker as a black box, and shows where it goes wrong."""
