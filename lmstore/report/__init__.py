"""The HTML report and its charts."""

GENERATOR = '<meta name="generator" content="lmstore">'
