"""Gives each record its text with the spelling corrected."""

from collections.abc import Iterator

import pyarrow as pa

from lmstore.filtering.chunks import Chunk, with_distinct_names
from lmstore.filtering.reading import Reader
from lmstore.models.model import Model
from lmstore.spelling.corrector import Corrector


def corrected(model: Model, reader: Reader) -> Iterator[Chunk]:
    corrector = Corrector(model)
    for chunk in with_distinct_names(reader.chunks(model.settings), ["corrected"]):
        rows = pa.concat_tables(corrector.corrected(chunk.texts))
        yield chunk.with_results({"corrected": rows["corrected"].combine_chunks()})
