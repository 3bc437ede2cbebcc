"""The one n-gram counter, and the writing of its tables."""
