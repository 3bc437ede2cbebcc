"""Prefect flows. They order, retry, schedule and distribute the library's steps."""

from lmstore.flows.experiment import experiment_flow
from lmstore.flows.ingest import ingest_flow
from lmstore.flows.pipeline import pipeline_flow

__all__ = ["experiment_flow", "ingest_flow", "pipeline_flow"]
