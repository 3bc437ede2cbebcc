"""What a nightly job tells its owner: the digest and checks of a batch, alerts, and status."""
