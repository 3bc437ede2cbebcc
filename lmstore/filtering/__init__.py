"""Gives records back with more columns: their scores, or their overlap with a store."""
