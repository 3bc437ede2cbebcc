"""Experiments: grids of models, tuned on dev, recorded so that they can be rerun."""
