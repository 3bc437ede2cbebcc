"""The store's tables, views and macros. This module holds only the constants that they share."""

from pathlib import Path

FOLDER = Path(__file__).parent
FORMAT_VERSION = 3
"""Raised with any change that an earlier lmstore would misread. Views and macros go by a hash."""
STORAGE_VERSION = "v1.4.0"

MARKERS = ("<unk>", "<s>", "</s>")
UNKNOWN, START, END = range(len(MARKERS))
LAST_ID = 2**31 - 2
SPLITS = ("train", "dev", "test")
TRAIN, DEV, TEST = range(len(SPLITS))
HELD_OUT = (DEV, TEST)
