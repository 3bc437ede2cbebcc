"""Corpus analytics, mostly through the views and macros in the schema."""
