"""The ways to reach a linker that is to be scored."""
