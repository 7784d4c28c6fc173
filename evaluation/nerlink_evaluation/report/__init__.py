"""Stored runs, scored side by side: as a page, as Markdown and as plots."""
