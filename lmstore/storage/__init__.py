"""The store as a file: opening, locking and publishing it."""
