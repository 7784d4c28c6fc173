"""Labelled text in the forms that it is published in, read as documents."""

from nerlink.corpora.forms import FORMS, read_corpus, scan_corpus

__all__ = ["FORMS", "read_corpus", "scan_corpus"]
