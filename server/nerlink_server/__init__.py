"""Serves a linker over gRPC and HTTP. `background.BackgroundServer` runs one inside a Python program."""
