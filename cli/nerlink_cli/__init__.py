"""The nerlink command: thin commands over plain functions. Heavy imports stay inside them."""
