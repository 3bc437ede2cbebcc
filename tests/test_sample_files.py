"""Small files in the shapes of public corpora."""

import pytest
from support import ROOT, metadata, rejection, texts

import lmstore

SAMPLES = ROOT / "tests/files"
MILL_AND_FERRY = "The mill opened again . / The ferry was late ."


@pytest.mark.parametrize(
    ("name", "options", "sentences", "fields"),
    [
        (
            "title-row.csv",
            {},
            "The ferry was late . / The mill opened again .",
            [{"id": "1", "date": "2024-03-05"}, {"id": "2", "date": "2024-03-06"}],
        ),
        ("no-header.csv", {"no_header": True, "text_field": "3"}, MILL_AND_FERRY, None),
        (
            "numbered-sentences.txt",
            {"input_format": "tsv", "no_header": True, "text_field": "2"},
            MILL_AND_FERRY,
            [{"column1": "1"}, {"column1": "2"}],
        ),
        (
            "row-names.tsv",
            {},
            "The mill opened . / The mill shut .",
            [{"year": "1990"}, {"year": "1991"}],
        ),
        ("backslash-quotes.csv", {}, 'He said " stop " twice .', [{"id": "1"}]),
        ("space-before-quote.csv", {}, '" Hello / b / bye "', [{"id": n} for n in "234"]),
        (
            "nested.jsonl",
            {"text_field": "translation.en"},
            "The door is open .",
            [{"id": "0", "translation": {"sv": "Dörren är öppen."}}],
        ),
        ("half-emoji.jsonl", {}, "Good morning . / Cut short / Good night .", [{}] * 3),
        (
            "wiki-json/wiki_00",
            {"input_format": "jsonl"},
            "Un étang est calme . / Il gèle . / Le pré est vert .",
            [{"id": "7", "title": "Étang"}, {"id": "8", "title": "Pré"}],
        ),
        (
            "wiki-doc/wiki_00",
            {"input_format": "xml"},
            "Pond / A pond is still . / Meadow / A meadow is green .",
            [
                {"id": number, "url": f"https://wiki.example/?curid={number}", "title": title}
                for number, title in (("7", "Pond"), ("8", "Meadow"))
            ],
        ),
        ("film.srt", {}, "Where is the boat ? / It left at dawn .", [{}]),
        (
            "tagged.txt",
            {"input_format": "tagged"},
            "The ferry was late . / It cost 1/2 more .",
            [{}],
        ),
        (
            "genres.conllu",
            {},
            "rain fell / more rain",
            [{"id": "a", "genre": "news"}, {"id": "b", "genre": "blog"}],
        ),
    ],
)
def test_stand_ins_for_public_corpora(store, name, options, sentences, fields):
    summary = lmstore.ingest(store, SAMPLES / name, **options)
    assert " / ".join(texts(store)) == sentences
    assert fields is None or metadata(store) == fields
    assert any("Half of a character" in note for note in summary.notes) == ("emoji" in name)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("no-header.csv", {}, "--no-header"),
        ("no-header.csv", {"text_field": "3"}, "--no-header"),
        ("wiki-json/wiki_00", {}, "--input-format jsonl"),
        ("wiki-doc/wiki_00", {}, "--input-format xml"),
        ("grams.counts", {}, "n-gram counts"),
    ],
)
def test_stand_ins_that_are_refused(store, name, options, message):
    assert message in rejection(store, SAMPLES / name, **options)


def test_naming_the_format_overrides_a_refusal(store):
    lmstore.ingest(store, SAMPLES / "wiki-doc/wiki_00", input_format="text")
    assert texts(store)[0].startswith("< doc id")


def test_tagged_text_gets_lemmas(store):
    lmstore.ingest(store, SAMPLES / "tagged.txt", input_format="tagged", normalize="lemma")
    assert texts(store)[0] == "the ferry be late ."
