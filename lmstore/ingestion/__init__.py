"""The steps from sources to a published store."""
