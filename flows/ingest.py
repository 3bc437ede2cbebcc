"""The ingest flow."""

from collections.abc import Callable
from dataclasses import replace
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, WrapValidator

from lmstore.flows import tasks
from lmstore.flows.building import SelfServingFlow, flow
from lmstore.ingestion.job import ingesting
from lmstore.ingestion.request import Request, SourcesRejected, Summary
from lmstore.options import IngestOptions, options_in
from lmstore.runtime.scratch import scratch_folder
from lmstore.schema import SPLITS
from lmstore.sources.addresses import without_secrets
from lmstore.sources.memory import spooled

_SHOWN_PATHS = 20


class _Prepared:
    """A call from Python, in a form that Prefect does not look into."""

    def __init__(self, request: Request) -> None:
        self.request = request


Paths = Annotated[
    list[str] | str,
    WrapValidator(lambda given, check: given if isinstance(given, _Prepared) else check(given)),
    Field(description="Files, folders or URLs."),
]


class _IngestFlow(SelfServingFlow):
    """Prefect uses up iterators among a flow's parameters, and sends the rest to its server."""

    def __call__(self, store: Any, paths: Any = (), **options: Any) -> Any:  # type: ignore[override]
        calling = {key: options.pop(key) for key in ("return_state", "wait_for") if key in options}
        request = Request.of(store, paths, **options)
        # Copied here, so that a flow that is retried finds the text again.
        with scratch_folder() as folder:
            request = replace(request, inputs=[spooled(each, folder) for each in request.inputs])
            return super().__call__(store, _Prepared(request), **calling)

    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """What the server is told of a call from Python: the settings, and some of the names."""
        if isinstance(prepared := parameters.get("paths"), _Prepared):
            inputs = prepared.request.inputs[:_SHOWN_PATHS]
            names = [
                f"<{each.label}>" if each.label else without_secrets(each.path) for each in inputs
            ]
            parameters = {"store": parameters["store"], "paths": names, **prepared.request.settings}
        return super().serialize_parameters(parameters)


def _with_each_option(function: Callable[..., Summary]) -> Callable[..., Summary]:
    """Spells out `**options` in the signature, from which Prefect makes its form and its checks."""
    named = {split: (list[str] | str | None, f"Put these wholly in {split}.") for split in SPLITS}
    options = [
        Parameter(
            name,
            Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind, Field(description=help)],
        )
        for name, (kind, help) in {**named, **options_in(IngestOptions)}.items()
    ]
    *fixed, _ = signature(function).parameters.values()
    vars(function)["__signature__"] = signature(function).replace(parameters=[*fixed, *options])
    function.__annotations__ |= {each.name: each.annotation for each in options}
    return function


@flow("lmstore-ingest", _IngestFlow)
@_with_each_option
def ingest_flow(store: Path, paths: Paths = [], **options: Any) -> Summary:  # noqa: B006
    """Adds text to a store, creating it if need be. It takes the arguments of `lmstore.ingest`."""
    request = paths.request if isinstance(paths, _Prepared) else Request.of(store, paths, **options)
    with ingesting(request) as job:
        summary, _ = tasks.ingest(job)
    if summary.rejections:
        raise SourcesRejected(summary)
    return summary
