"""Language models to use: scoring, prediction, generation, spelling, ARPA and mixtures."""
