"""Memory, threads and scratch space: how the steps run, not what they do."""
