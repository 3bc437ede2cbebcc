"""Language models to use: scoring, prediction, generation, ARPA and mixtures."""
