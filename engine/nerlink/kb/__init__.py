"""The knowledge base: records, name and alias tables, vectors and their index."""
