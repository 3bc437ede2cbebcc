"""The options of an ingest, each with its type and its help.

Python's signatures, the command line and the pipeline file are all made from these. An option that
is left out, or None, is inherited from the store, and a new store takes the default in `Settings`.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NamedTuple, TypedDict, get_args

DEFAULT_WAIT = 30.0


class TextOptions(TypedDict, total=False):
    """How text becomes tokens."""

    pretokenized: Annotated[bool | None, "A sentence a line, split at spaces."]
    segment: Annotated[str | None, "sentences or lines."]
    tokenizer: Annotated[str | None, "words, whitespace or characters."]
    language: Annotated[str | None, "A code such as de."]
    lowercase: Annotated[bool | None, "Fold case."]
    no_punctuation: Annotated[bool | None, "Drop punctuation tokens."]
    normalize: Annotated[str | None, "none, stem or lemma."]


class CountOptions(TypedDict, total=False):
    """What is counted, and how the text is split."""

    order: Annotated[int | None, "The longest n-gram, from 1 to 10."]
    ratios: Annotated[str | Sequence[float] | None, "Shares of train, dev and test."]
    split_by: Annotated[str | None, "sentence or document."]
    seed: Annotated[int | None, "The seed of the split hash."]


class SettingOptions(CountOptions, TextOptions, total=False):
    """All that is fixed when a store is created."""

    abbreviations: Annotated[str | Sequence[str] | None, "More abbreviations, such as approx,Bldg."]
    unspaced_words: Annotated[
        str | None, "Cut Chinese, Japanese and Thai into dictionary words, or into characters."
    ]


class ReadOptions(TypedDict, total=False):
    """How a source becomes records."""

    glob: Annotated[str | None, "In folders and archives, take only files like '*.txt'."]
    query: Annotated[str | None, "For a database URL: the SQL that gives the records."]
    input_format: Annotated[str | None, "Such as text, jsonl or csv, if not as the name says."]
    encoding: Annotated[str | None, "That of text files, if it is not UTF-8."]
    text_field: Annotated[
        str | int | None, "The field that holds a record's text, if not `text`: a.b, or a number."
    ]
    no_header: Annotated[bool | None, "A table's first row is a record, and not the header."]
    strip_html: Annotated[bool | None, "A record's text is HTML: take what is visible."]
    max_bad_records: Annotated[int | None, "Skip up to this many malformed records in a file."]


class SourceOptions(ReadOptions, total=False):
    """How a source becomes a store's documents."""

    path_pattern: Annotated[str | None, r"Metadata from paths, such as '(?P<year>\d{4})'."]
    id_field: Annotated[str | None, "A record replaces the stored one with the same id."]
    name: Annotated[
        str | None, "For text with no path: a name, under which it replaces its earlier version."
    ]


class BudgetOptions(TypedDict, total=False):
    """What a job may use."""

    memory: Annotated[str | int | None, "A budget such as 2GB. By default, half the machine's."]
    threads: Annotated[int | None, "By default, one for each core."]


class JobOptions(BudgetOptions, total=False):
    """How one ingest treats what the store already holds."""

    sync: Annotated[bool | None, "Remove sources that are gone from the named folders."]
    append: Annotated[bool | None, "Keep the earlier version of a changed file too."]
    dedupe: Annotated[bool | None, "Skip repeated documents."]
    wait: Annotated[float | None, "Seconds to wait for a client that holds the store read-write."]


class DeriveOptions(SettingOptions, BudgetOptions, total=False):
    """Those settings that need the original text are refused, unless they stay as they are."""


class IngestOptions(SettingOptions, SourceOptions, JobOptions, total=False):
    """Every option of an ingest."""


class Option(NamedTuple):
    type: Any
    help: str


def options_in(group: type) -> Mapping[str, Option]:
    return {name: Option(*get_args(hint)) for name, hint in group.__annotations__.items()}


def chosen(group: type, options: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the options that belong to the group, and are set."""
    return {name: options[name] for name in options_in(group) if options.get(name) is not None}
