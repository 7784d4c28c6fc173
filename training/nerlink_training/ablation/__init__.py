"""Measures what each of NER4EL's techniques adds to the default architecture."""
