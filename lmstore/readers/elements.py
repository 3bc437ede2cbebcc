"""Finds the documents in XML or SGML, and the text and metadata of each.

Corpora are often not well-formed: they have no root, a bare & or tags that never close. So the
parser is the standard library's tolerant one, which also never opens anything that a file names.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from html.parser import HTMLParser
from itertools import chain

from lmstore.errors import UnreadableSource
from lmstore.readers.decoding import LONGEST_UNIT, too_long
from lmstore.readers.fields import field_named, folded
from lmstore.readers.markup import BLOCKS, tidied, without_html
from lmstore.readers.reading import Record


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_DOCUMENTS = _names("doc reuters tei tei.2 newsitem")
_RECORDS = _names("article document entry item message page post record review row story text")
"""These are documents under the root, under a feed's channel or under their own plural."""
_FEEDS = _names("channel feed rdf")
_FEED_TEXTS = ("encoded", "content", "description", "summary")
_BESIDE_TEXT = _names("title headline head body content p")
_METADATA = _names(
    """author category categories comments companies contributor created creator date date_time
    docid docno doctype enclosure exchanges fileid guid id lang language link ns orgs people places
    pubdate published source tags timestamp topics unknown updated url year"""
)
_UNSEEN = _names("script style teiheader siteinfo fw del rdg binary")
_INLINE = _names(
    """a abbr b c choice code corr em emph expan foreign hi i mark name orig pc persname placename
    punc ref reg rs sic small span strong sub sup term u w wf"""
)
_WORDS = _names("w wf tok token")
_PROSE = _names("p s l seg")
_BLOCKS = BLOCKS | _names("head item l lg note s sp speaker stage text title")
_TAG = r"[\w:.-]++(?:\s*/?>|\s+[\w:.-]+\s*=)"
# Decoded text holds neither a NUL nor a byte order mark, so they can stand in while it is parsed.
_NO_TAG = "\0"
_ASCII = "x\ufeff"
"""The parser knows a tag only if its name starts with an ASCII letter."""
_DEEPEST = 1_000
_LONGEST_ENTITY = 1_000


@dataclass
class _Element:
    name: str
    unseen: bool = False
    in_prose: bool = False
    """Line ends in it are layout, and elements that we do not know are inline."""
    chosen: bool = False
    """It is inside an element that --text-field names."""
    has_text: bool = False


@dataclass
class _Document:
    line: int
    depth: int = 0
    attributes: dict[str, str] = field(default_factory=dict)
    sections: list[tuple[str, list[str]]] = field(default_factory=lambda: [("", [])])
    """The text of each child under its name, and the text between children under no name."""
    size: int = 0
    has_chosen: bool = False
    in_feed: bool = False


def records_in(blocks: Iterator[str], text_field: str) -> Iterator[Record]:
    start, entities = _without_doctype(next(blocks, ""))
    parser = _Parser(text_field)
    pending = ""
    for block in chain([start], blocks):
        # Text is fed up to a tag, so that no reference is cut in two.
        pending += block
        cut = max(0, pending.rfind("<", -len(block)))
        parser.feed(_expanded(pending[:cut], entities))
        pending = pending[cut:]
        if len(pending) + len(parser.rawdata) > LONGEST_UNIT:
            raise too_long(f"the element at line {parser.getpos()[0]}")
        yield from parser.records
        parser.records.clear()
    parser.feed(_expanded(pending, entities))
    parser.finish()
    yield from parser.records


def _without_doctype(start: str) -> tuple[str, dict[str, str]]:
    """Also the entities that it declares. One that names a file or other entities is empty."""
    found = re.search(r"(?s)<!DOCTYPE[^\[<>]*\[.*?\]\s*>", start[:100_000])
    if not found:
        return start, {}
    declared = re.findall(r"""<!ENTITY\s+([\w.-]+)\s+(?:(["'])(.*?)\2)?""", found[0], re.S)
    entities = {
        name: "" if re.search(r"&[^#]", value) or len(value) > _LONGEST_ENTITY else value
        for name, _, value in declared
    }
    return start.replace(found[0], "\n" * found[0].count("\n"), 1), entities


def _expanded(text: str, entities: dict[str, str]) -> str:
    if entities:
        if text.count("&") * max(map(len, entities.values())) > LONGEST_UNIT:
            raise too_long("the text that its entities stand for")
        text = re.sub(r"&([\w.-]+);", lambda found: entities.get(found[1], found[0]), text)
    # Dumps leave `a<b` and `<me@example.org>` in their text.
    text = re.sub(rf"<(?=[A-Za-z]|!\[(?!CDATA))(?!{_TAG})", _NO_TAG, text)
    return (
        text
        if text.isascii()
        else re.sub(rf"(</?)(?=[^\W\0-\x7f])(?={_TAG})", rf"\1{_ASCII}", text)
    )


def _as_written(text: str) -> str:
    return text.replace(_NO_TAG, "<").replace(_ASCII, "")


class _Parser(HTMLParser):
    CDATA_CONTENT_ELEMENTS = ("script",)  # type: ignore[misc]
    RCDATA_CONTENT_ELEMENTS = ()  # type: ignore[misc]

    def __init__(self, text_field: str) -> None:
        super().__init__()
        self.records: list[Record] = []
        self._text_field = text_field
        self._wanted = "" if text_field == "text" else folded(text_field).rpartition(".")[2]
        self._open = [_Element("")]
        self._document = self._outside = _Document(1)
        self._has_records = False

    def handle_starttag(self, tag: str, attributes: list[tuple[str, str | None]]) -> None:
        name, parent = _as_written(tag).rpartition(":")[2], self._open[-1]
        if name in ("lb", "br"):
            self._add("" if ("break", "no") in attributes else "\n")
            return
        # SGML's milestones, such as <b_enamex>, are never closed.
        if name.startswith(("b_", "e_")):
            return
        if len(self._open) > _DEEPEST:
            raise UnreadableSource(
                f"its elements are nested past the limit of {_DEEPEST:,} levels at line "
                f"{self.getpos()[0]}: close them"
            )
        document = self._document
        if document is self._outside and not parent.unseen and self._starts_document(name):
            values = {
                key: _as_written(value or "")
                for key, value in attributes
                if not key.startswith("xmlns")
            }
            in_feed = parent.name in _FEEDS
            self._document = _Document(self.getpos()[0], len(self._open), values, in_feed=in_feed)
            self._open.append(_Element(name, chosen=name == self._wanted))
            self._document.has_chosen = name == self._wanted
            return
        is_inline = name in _INLINE or (
            name not in _BLOCKS and (parent.has_text or parent.in_prose)
        )
        if self._is_at_top() and not is_inline:
            document.sections.append((name, []))
            if name == "link" and document.in_feed:
                document.sections[-1][1].append(_as_written(dict(attributes).get("href") or ""))
        self._add(" " if name in _WORDS else "" if is_inline else "\n\n")
        is_alternative = parent.name == "choice" and name in ("sic", "orig", "abbr")
        element = _Element(
            name,
            unseen=parent.unseen or name in _UNSEEN or is_alternative,
            in_prose=parent.in_prose or name in _PROSE,
            chosen=parent.chosen or name == self._wanted,
        )
        document.has_chosen |= element.chosen
        self._open.append(element)

    def handle_endtag(self, tag: str) -> None:
        name = _as_written(tag).rpartition(":")[2]
        depth = len(self._open) - 1
        while depth and self._open[depth].name != name:
            depth -= 1
        if not depth:
            return
        if name in _BLOCKS or name == self._wanted:
            self._add("\n\n")
        del self._open[depth:]
        document = self._document
        if depth <= document.depth:
            self._end(document)
            self._document, self._has_records = self._outside, True
        elif self._is_at_top() and document.sections[-1][0] == name:
            document.sections.append(("", []))
        elif document is self._outside and document.size > LONGEST_UNIT // 4 and name in _BLOCKS:
            self._end(document)
            self._document = self._outside = _Document(self.getpos()[0])

    def handle_data(self, data: str) -> None:
        data, element = _as_written(data), self._open[-1]
        if not data.isspace():
            element.has_text = True
        elif not element.has_text:
            data = " "
        # What a feed says of itself is in none of its items.
        if self._document is self._outside and any(e.name in _FEEDS for e in self._open[:3]):
            return
        self._add(data.replace("\n", " ") if element.in_prose else data)

    def unknown_decl(self, data: str) -> None:
        if data.startswith("CDATA["):
            self.handle_data(data.removeprefix("CDATA["))

    def finish(self) -> None:
        unclosed = self._open[self._document.depth or 1 :]
        if unclosed or self.rawdata.lstrip().startswith("<"):
            where = f"<{unclosed[0].name}>" if unclosed else "a tag"
            raise UnreadableSource(
                f"it ends at line {self.getpos()[0]} inside {where}, so it is not whole: "
                "copy it again"
            )
        self.close()
        has_text = any(piece.strip() for piece in self._outside.sections[0][1])
        if has_text or not self._has_records:
            self._end(self._outside)

    def _starts_document(self, name: str) -> bool:
        parent, depth = self._open[-1].name, len(self._open)
        if name in _DOCUMENTS:
            return True
        if name not in _RECORDS or depth == 1 or self._open[-1].has_text:
            return False
        if parent in (f"{name}s", "entries", "stories", "channel"):
            return depth <= 3
        # After a title or a paragraph, the root is itself a document.
        return depth == 2 and (self._has_records or parent in _FEEDS or not self._outside.size)

    def _is_at_top(self) -> bool:
        """Whether a new element is a field of a document. MediaWiki has them in <revision>."""
        depth = len(self._open) - (self._open[-1].name == "revision")
        return self._document is not self._outside and depth == self._document.depth + 1

    def _add(self, text: str) -> None:
        element, document = self._open[-1], self._document
        name, pieces = document.sections[-1]
        is_space = not text.strip()
        if element.unseen or (is_space and pieces[-1:] == ["\n\n"]):
            return
        if element.chosen and name != self._wanted:
            document.sections.append((self._wanted, pieces := []))
        elif self._wanted and not element.chosen:
            if document is self._outside:
                return
            if name == self._wanted and not is_space:
                document.sections.append((element.name, pieces := []))
        pieces.append(text)
        document.size += len(text) if document.size or not is_space else 0
        if document.size > LONGEST_UNIT:
            raise too_long(f"the document at line {document.line}")

    def _end(self, document: _Document) -> None:
        fields = _fields(document, self._text_field, self._wanted)
        self.records.append(Record(fields, document.line, document.size + 100))


def _fields(document: _Document, text_field: str, wanted: str) -> dict[str, str]:
    """Divides a document's sections into its text and its metadata."""
    sections = [(name, tidied("".join(pieces))) for name, pieces in document.sections]
    present = {name for name, _ in sections}
    sections = [(name, text) for name, text in sections if text]
    if wanted:
        texts = {wanted}
    elif document.in_feed:
        # A summary repeats the start of the content.
        filled = [name for name in _FEED_TEXTS if name in dict(sections)]
        texts = {"title", *filled[:1]}
        sections = [(name, text) for name, text in sections if name not in filled[1:]]
    elif "text" in present:
        # A reply may lie inside the post that it answers.
        texts = {"", *_BESIDE_TEXT, *_RECORDS}
    else:
        texts = present - _METADATA
    fields, paragraphs = dict(document.attributes), []
    for name, text in sections:
        if name in texts:
            paragraphs.append(without_html(text) if document.in_feed else text)
        if name and (name not in texts or name in ("title", "headline")) and name != wanted:
            fields.setdefault(name, " ".join(text.split()))
    in_attribute = field_named(text_field, document.attributes)
    if paragraphs or document.has_chosen or not (wanted or in_attribute):
        fields[text_field] = "\n\n".join(paragraphs)
    return fields
