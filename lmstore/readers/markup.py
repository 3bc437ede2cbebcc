"""The text that a browser shows of some HTML, and the encoding that markup declares."""

import codecs
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

from lmstore.errors import UnreadableSource
from lmstore.readers.compression import open_binary
from lmstore.readers.content import Content
from lmstore.readers.decoding import LONGEST_UNIT, too_long
from lmstore.readers.reading import DEFAULT_ENCODING

BLOCKS = frozenset(
    """address article aside blockquote body button caption center dd details dialog dir div dl dt
    fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main menu
    nav ol option p pre section summary table td textarea th tr ul""".split()  # noqa: SIM905
)
_UNSEEN = frozenset(
    """script style template noscript title iframe object audio video canvas svg datalist noembed
    rt rp annotation""".split()  # noqa: SIM905
)
_DEEPEST = 100_000
"""Old pages leave thousands of <font> elements open."""
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_DECLARATION = re.compile(
    rb"""<(?:\?xml[^>]*encoding|meta\s[^>]*charset)\s*=\s*["']?([\w.:-]+)""", re.I
)


def declared_encoding(content: Content, given: str) -> str:
    """Markup names its own encoding. One given with --encoding wins."""
    if given != DEFAULT_ENCODING:
        return given
    with open_binary(content) as binary:
        head = binary.read(2048)
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if not head.startswith(codecs.BOM_UTF8) and (found := _DECLARATION.search(head)):
        with suppress(LookupError, UnicodeError):
            name = codecs.lookup(found[1].decode()).name
            # The declaration was legible as ASCII. Browsers read these two as Windows does.
            if b"<".decode(name) == "<":
                return "cp1252" if name in ("iso8859-1", "ascii") else name
    return given


class Page:
    """Takes the parser's events, so that no tree is held."""

    def __init__(self) -> None:
        self.title = ""
        self._pieces: list[str] = []
        self._open: list[tuple[str, bool, bool]] = [("", False, False)]
        """Each open element, whether it is unseen, and whether it keeps its line ends."""

    @classmethod
    def of(cls, blocks: Iterable[str], keep_lines: bool = False) -> "Page":
        from lxml import etree

        page = cls()
        page._open = [("", False, keep_lines)]
        parser = etree.HTMLParser(target=page, encoding="utf-8", no_network=True, huge_tree=True)
        parser.feed(b" ")
        size = 0
        for block in blocks:
            if (size := size + len(block)) > LONGEST_UNIT:
                raise too_long("the page")
            parser.feed(block.encode(errors="ignore"))
        parser.close()
        return page

    @property
    def text(self) -> str:
        """A blank line divides paragraphs."""
        return tidied("".join(self._pieces))

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self._open) > _DEEPEST:
            raise UnreadableSource(
                f"its elements are nested past the limit of {_DEEPEST:,} levels: close them"
            )
        _, unseen, keeps_lines = self._open[-1]
        unseen = unseen or tag in _UNSEEN
        # A page may hide its whole body until a script has run.
        if attributes and tag not in ("html", "body"):
            style = attributes.get("style", "")
            unseen = unseen or "hidden" in attributes or bool(_HIDING_STYLE.search(style))
        self._open.append((tag, unseen, keeps_lines or tag == "pre"))
        if not unseen and (tag in BLOCKS or tag == "br"):
            self._pieces.append("\n" if tag == "br" else "\n\n")

    def end(self, tag: str) -> None:
        if not self._open.pop()[1] and tag in BLOCKS:
            self._pieces.append("\n\n")

    def data(self, text: str) -> None:
        tag, unseen, keeps_lines = self._open[-1]
        if not unseen:
            self._pieces.append(text if keeps_lines else text.replace("\n", " "))
        elif tag == "title" and self._open[-2][0] == "head":
            self.title += text

    def close(self) -> None:
        pass


def without_html(text: str) -> str:
    """A record's visible text. Without block elements, it keeps its own lines and paragraphs."""
    if "<" not in text and "&" not in text:
        return text
    has_blocks = re.search(r"(?i)<(?:p|div|br|li|td|html|body)\b", text)
    # A browser would take `a<b` for a tag that never ends, and drop all the rest.
    text = re.sub(r"<(?=[^<>]*+(?:<|\Z))(?!!--)", "&lt;", text)
    return Page.of([text], keep_lines=not has_blocks).text


def tidied(text: str) -> str:
    return re.sub(r"\n\s*\n", "\n\n", text.strip())
