"""Models that come from a .lm file or an ARPA file."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from lmstore.errors import LmstoreError, UnreadableSource, UsageError
from lmstore.models import lmfile
from lmstore.models.lexicon import Lexicon
from lmstore.models.model import Model
from lmstore.models.sentences import is_pretokenized
from lmstore.readers.decoding import readable
from lmstore.readers.formats import open_binary
from lmstore.schema.methods import methods
from lmstore.settings import Settings


class FileModel(Model):
    """A finished model, whose arrays are mapped from a file.

    One from a .lm file pickles as its path. Any other pickles with all its arrays.
    """

    def __init__(self, path: Path, mapped: lmfile.Mapped, threads: int, on_disk: bool) -> None:
        self.path, self.threads, self._mapped = path, threads, mapped
        self.description, self.order = mapped.description, mapped.arrays.order
        self._place = path.resolve() if on_disk else None
        self.lower_orders: dict[int, Model] = {
            each.arrays.order: FileModel(path, each, threads, on_disk=False)
            for each in mapped.following
        }

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, {sum(self._mapped.arrays.sizes):,} n-grams>"

    def __reduce__(self) -> tuple[Any, ...]:
        content = self._place or bytes(self._mapped.content)
        saved = self.path, content, self._mapped.checksum, self.description, self.threads
        return _unpickled, saved, None if self._place else {"lower_orders": self.lower_orders}

    @property
    def lexicon(self) -> Lexicon:
        return self._mapped.arrays.lexicon

    def whole(self) -> lmfile.Mapped:
        return self._mapped

    def _of_order(self, order: int) -> Model:
        method = methods().get(self.smoothing)
        if method and method.top_order_only and order not in self.lower_orders:
            raise LmstoreError(
                f"{self.path} lacks its model of order {order}, which {self.smoothing} needs for "
                "this context: export it again"
            )
        return self.lower_orders.get(order, self)

    def _lower_models(self) -> list[Model]:
        return list(self.lower_orders.values())


def open_model_file(path: Path, text: dict[str, Any], threads: int) -> FileModel:
    """A .lm or an ARPA file, known by its content. `text` has the text settings that were given."""
    on_disk = lmfile.is_lm_file(path)
    try:
        mapped = _lm_file(path) if on_disk else _arpa_file(path, threads)
        return FileModel(path, _with_settings(mapped, path, text), threads, on_disk)
    except UnreadableSource as error:
        raise LmstoreError(f"{path}: {error}") from error


def _with_settings(mapped: lmfile.Mapped, path: Path, text: dict[str, Any]) -> lmfile.Mapped:
    if own := mapped.description.settings:
        for name, value in text.items():
            if value != getattr(own, name):
                raise UsageError(
                    f"{path} holds its own text settings, with {name} = {own.rows()[name]}: "
                    "leave the text options out"
                )
    elif text and not is_pretokenized(settings := Settings(**text)):
        mapped = replace(mapped, description=replace(mapped.description, settings=settings))
    return mapped


def looks_like_model(path: Path) -> bool:
    """Whether a file begins as a .lm file, an ARPA file or another toolkit's model does."""
    from lmstore.models.arpa import other_format

    with suppress(UnreadableSource), readable(str(path), "ARPA"), open_binary(str(path)) as file:
        start = file.read(100_000)
        return lmfile.is_lm_file(path) or b"\\data\\" in start or bool(other_format(start))
    return False


def _lm_file(path: Path) -> lmfile.Mapped:
    with open(path, "rb") as file:
        return lmfile.mapped(file)


def _arpa_file(path: Path, threads: int) -> lmfile.Mapped:
    from lmstore.models.arpa import read_arpa
    from lmstore.models.building import built

    return built(read_arpa(str(path), threads), lmfile.Description("arpa"), threads)


def _unpickled(
    path: Path, content: Path | bytes, checksum: int, description: lmfile.Description, threads: int
) -> FileModel:
    if isinstance(content, bytes):
        mapped = lmfile.parsed(memoryview(content))
    else:
        path, mapped = content, open_model_file(content, {}, threads).whole()
    if mapped.checksum != checksum:
        raise LmstoreError(f"{path} has changed since the model was pickled: load it again")
    on_disk = not isinstance(content, bytes)
    return FileModel(path, replace(mapped, description=description), threads, on_disk)
