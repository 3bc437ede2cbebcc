"""Corpus analytics: thin calls to the views and macros in the schema."""
