"""From documents to sentences of tokens."""
