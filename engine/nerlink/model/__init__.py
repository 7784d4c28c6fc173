"""Reads text with a trained model: tokens, windows, mentions and entity vectors."""
