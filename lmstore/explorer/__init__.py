"""The explorer: a local page for looking up phrases in a store."""

from lmstore.explorer.server import Explorer, explore

__all__ = ["Explorer", "explore"]
