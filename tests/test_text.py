"""Sentences and words."""

import csv
import io
import json
import os
import random
import subprocess
import sys
import tracemalloc
import unicodedata

import pyarrow as pa
import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, shared, texts

import lmstore
from lmstore.cli.rows import Format, print_rows
from lmstore.runtime.arrays import as_lists
from lmstore.settings import PRETOKENIZED, Settings
from lmstore.text.hashing import hash_sentences, hash_words
from lmstore.text.stream import BLOCK
from lmstore.text.tokenizer import batch_of, tokenize, tokens_of

BEST_PEER = {
    "en": 89.7,
    "de": 98.7,
    "fr": 97.9,
    "es": 98.1,
    "ru": 98.5,
    "zh": 99.6,
    "ja": 99.6,
    "hi": 99.5,
}


def squeezed(sentences):
    return ["".join(sentence.split()) for sentence in sentences]


@pytest.fixture
def segment(store):
    def ingest(text, **options):
        store.unlink(missing_ok=True)
        lmstore.ingest(store, texts=[text], **options)
        return texts(store)

    return ingest


def test_shared_cases(segment):
    for case in map(json.loads, shared("cases/segmentation.jsonl").read_text("utf-8").splitlines()):
        assert squeezed(segment(case["text"], language=case["lang"])) == squeezed(case["sentences"])


def test_treebanks_are_level_with_the_best_peer_and_english_is_ahead():
    command = [
        sys.executable,
        shared("tools/score_segmentation.py"),
        *sorted(shared("data/ud").iterdir()),
    ]
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    lines = subprocess.check_output(
        command, text=True, env={**os.environ, "PATH": path}
    ).splitlines()
    scores = {line[:2]: float(line.split()[1]) for line in lines}
    assert all(scores[language] >= best for language, best in BEST_PEER.items()), scores
    assert scores["en"] >= BEST_PEER["en"] + 3


@pytest.mark.parametrize(
    ("language", "marked"),
    [
        ("en", "Mr. J. R. Hale met Dr. Lee at 5 p.m. on Friday. |They left."),
        ("en", "She moved to the U.S. |The U.S. Senate met."),
        ("en", "So do I. |Then see No. 5 and fig. 2. |I said no. |Nobody cared."),
        ("en", "See https://example.org/a.B?c=1. |Write to a.b@example.org. |Thanks!"),
        ("en", "'Really?' she asked. |'Yes!' |He nodded... and left."),
        ("en", "It works (see Smith. Or not) well. |(This is apart.) |Go on."),
        ("en", "You need:\n|1. Eggs\n|2. Milk\n|- salt"),
        ("en", "it was fine . |we left . |so did they"),
        ("en", "It rose.[1] |The next fell.[2][3] |On Main St. |The end of St. Louis."),
        (
            "en",
            "We asked him. |Mr. Hale said no. |U.S. firms agreed. |Sgt. Cole and Spc. Ray left.",
        ),
        ("en", "I fed the cat. |and then it slept. |See vol. ii of the mgmt. report."),
        ("en", "Hmm. |Jane came on Wed. Sept. 20 with pens, ink, etc. |Bob did not."),
        ("en", "It was slow... |I left!! |never again. |(and I mean it)"),
        ("en", "Oh! how odd. |'Is it?' Mr. Hale asked. |'Go!' I cried. |'No!' |She said it twice."),
        ("en", "We won :) |Nobody expected it. ;-) |so there 😀 |The end. 🎉 |I ❤ Paris."),
        ("en", "It is at http://a.org/x |http://b.org |Ask there. |www.c.org has more."),
        (
            "en",
            "Ann Lee |03/04/2001 02:19 PM |Send it by 03/05/2001 09:00 AM Monday. |Thanks, |Ann",
        ),
        ("en", "Thank you, Madam Chair. |(a) The vote is on The Times (a paper) |We won."),
        ("en", "It rose. [1] [2] |The rest fell. |(Stay here. |It is late.) |Do this: 1. Wait."),
        ("en", "The moon is up (at last)\nAnd all the stars are out"),
        (
            "de",
            "Die kath. und die christl. Kirche liegen an der Hauptstr. 5 in Bonn. |Sie sind alt.",
        ),
        ("it", "La Fiat S.p.A. Torino e il Gent. Rossi. |Poi basta."),
        ("fr", "Selon Ph. Martin, tout va bien. |Mme Roux doute."),
        ("ru", "Это финск. Суоми и геогр. карта. |Он вывел много войск. |Иванов ушёл."),
        (
            "ja",
            "おいしい!|2回行きました♪|Yahoo!の店です(笑)|また行く?|「はい。」|「では。」と言う。",
        ),
        ("ja", "打率.290の彼は「雨（小雨）だ。帰る」と言った。|Vol.2です。"),
        ("ja", "手法を示す．|3章ではおいしい🍣を扱う(^-^)v|以上．"),
        ("zh", "他說：「走吧。」|大家都走了.|雨停了。"),
        ("hi", "ए. पी. जे. कलाम आए। |वे गए।"),
        ("de", "Am 3. Oktober kam z. B. Dr. Weiß. |Er wurde 2. |Das war gut."),
        ("fr", "M. Roux dit : « Entrez ! » |Il sourit."),
        ("es", "¿Vienes? |¡Claro! |El Sr. Paz llegó."),
        ("ru", "В 1990 г. Иванов жил на ул. Мира. |Он уехал."),
        ("ar", "هل أتيت؟ |نعم. |شكرا"),
        ("zh", "他说：“走吧。”|“好！”她答道。|雨停了？|是的。"),
        ("el", "Πού είσαι; |Εδώ."),
        ("fi", "Sataa. |Menen ulos! |Tuletko?"),
    ],
)
def test_sentences(language, marked):
    sentences = tokens_of(marked.replace("|", ""), Settings(language=language))
    assert list(map("".join, sentences)) == squeezed(marked.split("|"))


def test_own_abbreviations(segment):
    assert len(segment("See Zaq. Five now.")) == 2
    assert segment("See Zaq. Five now.", abbreviations=["Zaq."]) == ["See Zaq. Five now ."]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("किताब खोलो", {}, "किताब खोलो"),
        ("they'd\tthey’d they'd\nthey'd", {}, "they'd they'd they'd they'd"),
        ("a\u3000b\x0bc\xa0d\x85e\x7ff", {}, "a b c d e f"),
        ("a\u3000b\x0bc\xa0d’", {"tokenizer": "whitespace"}, "a b c d’"),
        ("cafe\u0301 co\xadop", {}, "café coop"),
        ("well-known -- $1,200.50, 12:30; 5%", {}, "well-known -- $ 1,200.50 , 12:30 ; 5 %"),
        (
            "(www.example.org/a_(b)), me@example.org!?",
            {},
            "( www.example.org/a_(b) ) , me@example.org !?",
        ),
        ("hi👩‍👩‍👧👍🏽🇫🇷🇩🇪❤️", {}, "hi 👩‍👩‍👧 👍🏽 🇫🇷 🇩🇪 ❤️"),
        ("l'eau qu’il aujourd'hui", {"language": "fr"}, "l' eau qu' il aujourd'hui"),
        ("a <s> <unk>", {}, "a < s > < unk >"),
        ("İstanbul ISIK", {"lowercase": True, "language": "tr"}, "istanbul ısık"),
        ("a@münchen.de", {}, "a@münchen.de"),
        ("ΟΔΟΣ Straße", {"lowercase": True}, "οδος straße"),
        ("Well, it's «so» — yes…", {"no_punctuation": True}, "Well it's so yes"),
        ("Running ponies", {"normalize": "stem"}, "run poni"),
        ("mice were running", {"normalize": "lemma"}, "mouse be run"),
        (" e\u0301 -  🇫🇷!", {"tokenizer": "characters"}, "é ␣ - ␣ 🇫🇷 !"),
        ("a - b !", {"tokenizer": "characters", "no_punctuation": True}, "a ␣ b"),
        ("我们喜欢音乐 ภาษาไทย", {}, "我们 喜欢 音乐 ภาษา ไทย"),
    ],
)
def test_words(segment, text, options, expected):
    assert segment(text, **options) == [expected]


def test_whitespace_tokens_in_running_text(segment):
    assert segment('He left, "quickly." Then\nrain.', tokenizer="whitespace") == [
        'He left, "quickly."',
        "Then rain.",
    ]


def test_a_store_of_single_characters_goes_on_so(store):
    lmstore.ingest(store, texts=["喜欢音乐"], unspaced_words="characters")
    lmstore.ingest(store, texts=["我们"])
    assert texts(store) == ["喜 欢 音 乐", "我 们"]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("IŞIK İSTANBUL Işıklar", {"language": "tr", "normalize": "stem"}, "ışık istanbul ışık"),
        ("IŞIKLAR Irmaklar", {"language": "tr", "normalize": "lemma"}, "ışık ırmak"),
        ("İst. İST.", {"language": "tr", "abbreviations": ("ist",)}, "İst. İST."),
        ("QIZ İki", {"language": "az", "lowercase": True}, "qız iki"),
        ("İzmir INDIA", {"normalize": "stem"}, "izmir india"),
        ("nAthair Nathair tÚs", {"language": "ga", "lowercase": True}, "n-athair nathair t-ús"),
        ("KÌTAS Į", {"language": "lt", "lowercase": True}, "ki\u0307\u0300tas į"),
        ("J\u030cA", {"lowercase": True}, "\u01f0a"),
    ],
)
def test_case_is_folded_by_the_languages_rules(text, options, expected):
    assert tokens_of(text, Settings(**options)) == [expected.split()]


@pytest.mark.parametrize("tokenizer", ["words", "characters"])
@pytest.mark.parametrize("joiner", ["\u200c", "\u200d", "\u200d\u200c", "\ufe0f", "\u2060"])
def test_a_lone_joiner_is_no_word(tokenizer, joiner):
    options = Settings(tokenizer=tokenizer)
    text = f"{joiner}tea {joiner} now\n\n{joiner}\n\ntea\xa0{joiner}\xa0here"
    assert tokens_of(text, options) == tokens_of("tea now\n\ntea here", options)


def test_joiners_stay_inside_words():
    persian, hindi = "می\u200cروم", "क्\u200dष"
    assert tokens_of(f"{persian},\u200c {hindi}", Settings()) == [[persian, ",", hindi]]


def test_a_flood_of_marks_is_composed():
    [[token]] = tokens_of("e" + "\u0301\u0323" * 200_000, Settings())
    assert token[0] == "ẹ" and len(token) == 400_000


def test_csv_guards_formulas_alone(capsys):
    kept = ["-", "--", "+", "=", "@", "-5", "+1.5", "a-b"]
    guarded = ["=1+1", "-1+1", "--1", "+A1", "@SUM(A1)", " =A1", "-\n1+1", "\t1"]
    print_rows(["word"], ([cell] for cell in kept + guarded), Format.CSV)
    cells = [row[0] for row in csv.reader(io.StringIO(capsys.readouterr().out))]
    assert cells == ["word", *kept, *(f"'{cell}" for cell in guarded)]


def test_hashes_follow_their_definition_across_blocks():
    def mix(value):
        value = (value + 0x9E3779B97F4A7C15) % 2**64
        value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        value = (value ^ value >> 27) * 0x94D049BB133111EB % 2**64
        return value ^ value >> 31

    draw = random.Random(1)
    lengths = [0, 3, BLOCK - 3, 0, 0, 1, 2 * BLOCK + 5, 7, BLOCK - 13, 0]
    words = ["".join(draw.choices("abc", k=length)) for length in lengths]
    assert hash_words(pa.array(words)).tolist() == [
        mix(sum(byte * (mix(place) | 1) for place, byte in enumerate(word.encode())))
        for word in words
    ]
    assert hash_words(pa.array([], pa.string())).tolist() == []


@pytest.mark.parametrize("options", [{}, PRETOKENIZED])
def test_a_batch_gives_what_its_documents_give_alone(options):
    draw = random.Random(2)
    units = [
        "a",
        "Be",
        "é,",
        ".",
        " ",
        " ",
        "\n",
        "\n \n",
        "\t",
        "\xa0",
        "<s>",
        "(",
        ")",
        "The",
        ":",
        '"',
    ]
    documents = ["".join(draw.choices(units, k=draw.choice([0, 1, 3, 9000]))) for _ in range(120)]
    stream = tokenize(batch_of(documents), Settings(**options))
    assert len(stream.ids) > BLOCK
    sentences = as_lists(stream.types.take(stream.ids), stream.offsets).to_pylist()
    assert list(zip(stream.documents, sentences, strict=True)) == [
        (number, sentence)
        for number, document in enumerate(documents)
        for sentence in tokens_of(document, Settings(**options))
    ]


@settings(max_examples=300)
@given(
    text=st.text(
        st.sampled_from("aB1 \n\n.!?\"'()-_。「」す♪>中“”»:,@/é\u0301\u200d👍\xa0")
        | st.characters(codec="utf-8"),
        max_size=40,
    ),
    tokenizer=st.sampled_from(["words", "whitespace", "characters"]),
    segment=st.sampled_from(["sentences", "lines"]),
)
def test_no_visible_character_is_lost(text, tokenizer, segment):
    def visible(text):
        decomposed = unicodedata.normalize(
            "NFD", text.replace("’", "'").replace("‘", "'").replace("␣", "")
        )
        return sorted(
            each
            for each in decomposed
            if unicodedata.category(each) not in ("Cc", "Cf", "Zs", "Zl", "Zp")
            and not regex.match(r"\p{Default_Ignorable_Code_Point}", each)
        )

    sentences = tokens_of(text, Settings(tokenizer=tokenizer, segment=segment))
    tokens = [token for sentence in sentences for token in sentence]
    assert all(sentences)
    assert all(token.split() == [token] for token in tokens)
    assert visible("".join(tokens)) == visible(text)


@pytest.mark.parametrize(
    "unit", [".", "a.", "a@", "http://", "(", '."', "1.", "a-", ". ", "中", "a+", "www.(", "\u0301"]
)
def test_long_repetitive_text_is_tokenized_whole(unit):
    text = unit * 100_000
    assert sum(len(token) for sentence in tokens_of(text, Settings()) for token in sentence) == len(
        text.replace(" ", "")
    )


@pytest.mark.parametrize("options", [{}, PRETOKENIZED])
@pytest.mark.parametrize(("unit", "factor"), [(b"\n", 1), (b"a ", 8)])
def test_arrays_stay_in_proportion_to_the_text(options, unit, factor):
    tokens_of("Load the libraries. Then measure.", Settings())
    text = unit * 4_000_000 + b"\0"
    tracemalloc.start()
    stream = tokenize(text, Settings(**options))
    hash_sentences(hash_words(stream.types), as_lists(stream.ids, stream.offsets))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < factor * len(text)


def test_every_language_file_loads():
    for path in (ROOT / "lmstore/text/languages").glob("??.toml"):
        assert tokens_of("Alpha beta. Gamma.", Settings(language=path.stem)) == [
            ["Alpha", "beta", "."],
            ["Gamma", "."],
        ]
