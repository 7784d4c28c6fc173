"""Tests NER4EL's claim that classes make a linker better that has learned from little data."""
