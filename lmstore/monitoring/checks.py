"""The limits that a batch must keep to, if it is to be published."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import log2
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from lmstore.config import Table
from lmstore.display import visible
from lmstore.errors import LmstoreError

if TYPE_CHECKING:
    from lmstore.monitoring.digest import Digest

_NAMED_SOURCES = 5
Share = Annotated[float, Field(ge=0, le=1)]


@dataclass(frozen=True)
class Failure:
    """A check that a batch failed."""

    check: str
    limit: float
    finding: str
    sources: dict[str, str]
    """Those most at fault, worst first, each with its own figure."""

    def __str__(self) -> str:
        named = ", ".join(f"{source} ({figure})" for source, figure in self.sources.items())
        return f"{self.finding}, and {self.check} is {self.limit:g}. Most at fault: {named}"


class ChecksFailed(LmstoreError):
    """A batch failed the pipeline's checks, and the store is as it was."""

    def __init__(self, failures: Sequence[Failure]) -> None:
        super().__init__(failures)
        self.failures = failures

    def __str__(self) -> str:
        return "\n".join(map(visible, self.lines()))

    def lines(self) -> list[str]:
        """Each failure, then the remedy."""
        return [
            *map(str, self.failures),
            "the batch was not published: mend its sources, or run again with --force",
        ]

    @property
    def identity(self) -> str:
        """What stays the same while good text piles up behind a bad batch."""
        return repr([(each.check, next(iter(each.sources), "")) for each in self.failures])


class Checks(Table):
    """A pipeline file's [checks]. One whose figure is unknown is passed."""

    max_oov_rate: Share | None = None
    max_perplexity_ratio: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    max_removed_share: Share | None = None

    def failures(self, digest: "Digest") -> list[Failure]:
        """A source is at fault by how far it pushes the whole batch past the limit."""
        return [*self._oov(digest), *self._perplexity(digest), *self._removal(digest)]

    def _oov(self, digest: "Digest") -> Iterator[Failure]:
        limit, rate = self.max_oov_rate, digest.oov_rate
        if limit is not None and rate is not None and rate > limit:
            blame = {
                name: (own.oov - limit * own.tokens, f"{own.oov_rate:.3f}")
                for name, own in digest.scores.items()
            }
            finding = f"the new text's OOV rate is {rate:.3f}"
            yield Failure("max_oov_rate", limit, finding, _worst(blame))

    def _perplexity(self, digest: "Digest") -> Iterator[Failure]:
        limit, found, expected = (
            self.max_perplexity_ratio,
            digest.perplexity,
            digest.expected_perplexity,
        )
        if limit and found and expected and found / expected > limit:
            allowed_bits = log2(limit * expected)
            blame = {
                name: (
                    -own.log2_likelihood - allowed_bits * own.predictions,
                    f"{own.perplexity:.1f}",
                )
                for name, own in digest.scores.items()
            }
            finding = (
                f"the new text's perplexity is {found:.1f}, "
                f"or {found / expected:.2f} times the expected {expected:.1f}"
            )
            yield Failure("max_perplexity_ratio", limit, finding, _worst(blame))

    def _removal(self, digest: "Digest") -> Iterator[Failure]:
        limit, removed, earlier = (
            self.max_removed_share,
            digest.removed_tokens,
            digest.earlier_tokens,
        )
        if limit is not None and removed > limit * earlier:
            blame = {name: (lost, f"{lost:,} tokens") for name, lost in digest.removed.items()}
            finding = f"the batch removes {removed / earlier:.3f} of the store's {earlier:,} tokens"
            yield Failure("max_removed_share", limit, finding, _worst(blame))


def _worst(blame: Mapping[str, tuple[float, str]]) -> dict[str, str]:
    ranked = sorted(blame, key=lambda name: (-blame[name][0], name))[:_NAMED_SOURCES]
    return {name: blame[name][1] for name in ranked if blame[name][0] > 0}
