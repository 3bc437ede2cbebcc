"""The text in HTML, XML, subtitles, tagged text and CoNLL-U."""

import pytest
from reading import Documents, json_lines, refusal


def test_html_gives_what_a_browser_shows(tmp_path):
    page = Documents(
        tmp_path / "a.html",
        """<!DOCTYPE html><meta charset="iso-8859-1"><title>Tide\n times</title>
        <style>p { color: red }</style><script>if (a < b) write("<p>no</p>")</script>
        <h1>Caf\xe9 &amp; quay</h1><!-- no --><p>High <b>wa</b>ter

        at&#32;six.<p>Low<br>water.<ul><li>One<li>Two</ul><div hidden><p>No.</p></div>
        <span style="display: none">No.</span><table><tr><td>Left<td>Right</table>
        </body></html>After.""".encode("latin-1"),
    )
    assert page.paragraphs == [
        ["Café & quay", "High water at six.", "Low water.", "One", "Two", "Left", "Right", "After."]
    ]
    assert page.metadata == [{"title": "Tide times"}]


def test_strip_html(tmp_path):
    texts = ["<p>One &lt;b&gt;.</p><p>Two.</p>", "If a<b, stop.\n\nGo <i>on</i>.", "AT&T", "<br>"]
    found = Documents(tmp_path / "a.jsonl", json_lines(*texts), strip_html=True)
    assert found.paragraphs == [["One <b>.", "Two."], ["If a<b, stop.", "Go on."], ["AT&T"], []]


XML = {
    "a dump without a root": (
        '<doc id="1">\nR&D if a<b.\n\nSee <me@example.org>.\n</doc>\n<doc id="2">Two.</doc>',
        [["R&D if a<b.", "See <me@example.org>."], ["Two."]],
        [{"id": "1"}, {"id": "2"}],
    ),
    "TEI": (
        """<?xml version="1.0"?><TEI xmlns="x"><teiHeader><title>No</title></teiHeader><text><body>
        <head>Rain</head><p>It <hi>fell</hi> on <choice><sic>teh</sic><corr>the</corr></choice>
        <geogName>hill</geogName>.</p><list><item>One</item></list>
        <s><w>It</w><w>ran</w></s></body></text></TEI>""",
        [["Rain", "It fell on the hill.", "One", "It ran"]],
        [{}],
    ),
    "RSS": (
        """<rss><channel><title>Feed</title><link>https://example.org</link><item><title>Fog</title>
        <link>https://example.org/1</link><description>It&amp;nbsp;is...</description>
        <content:encoded><![CDATA[<p>It is <b>thick</b>.</p><p>Wait.</p>]]></content:encoded></item>
        <item><description>&lt;p&gt;Sun.&lt;/p&gt;</description></item></channel></rss>""",
        [["Fog", "It is thick.", "Wait."], ["Sun."]],
        [{"title": "Fog", "link": "https://example.org/1"}, {}],
    ),
    "Atom": (
        """<feed><title>Feed</title><entry><title>Fog</title><link href="/1"/><id>7</id>
        <author><name>Desk</name></author><summary>Thick.</summary></entry></feed>""",
        [["Fog", "Thick."]],
        [{"title": "Fog", "link": "/1", "id": "7", "author": "Desk"}],
    ),
    "newswire SGML": (
        """<!DOCTYPE lewis SYSTEM "lewis.dtd"><REUTERS NEWID="1"><DATE>1-MAR-1987</DATE>
        <TOPICS><D>oats</D><D>rye</D></TOPICS><TEXT>&#2;<TITLE>OATS UP</TITLE>
        <BODY>Oats at &lt;MILL> rose.&#3;</BODY></TEXT></REUTERS>""",
        [["OATS UP", "Oats at <MILL> rose."]],
        [{"newid": "1", "date": "1-MAR-1987", "topics": "oats rye"}],
    ),
    "records": (
        "<data><row><n>1</n><text>One.</text></row><row><n>2</n><text>Two.</text></row></data>",
        [["One."], ["Two."]],
        [{"n": "1"}, {"n": "2"}],
    ),
    "other scripts": (
        "<корпус><абзац>Один.</абзац><文><![CDATA[a<b <文>]]> <![x]></文></корпус>",
        [["Один.", "a<b <文> <![x]>"]],
        [{}],
    ),
    "any other": (
        "<play><act><cast>Miller</cast><line>Who <aside2>is</aside2> it?</line></act></play>",
        [["Miller", "Who is it?"]],
        [{}],
    ),
}


@pytest.mark.parametrize("kind", XML)
def test_xml(tmp_path, kind):
    content, paragraphs, metadata = XML[kind]
    found = Documents(tmp_path / "a.xml", content)
    assert (found.paragraphs, found.metadata) == (paragraphs, metadata)


def test_a_text_field_names_an_xml_element_or_attribute(tmp_path):
    path = tmp_path / "a.xml"
    found = Documents(path, XML["newswire SGML"][0], text_field="body")
    assert found.paragraphs == [["Oats at <MILL> rose."]]
    posts = '<posts><row Id="4" Body="&lt;p&gt;Why?&lt;/p&gt;"/></posts>'
    found = Documents(path, posts, text_field="Body", strip_html=True, id_field="id")
    assert (found.texts, found.ids, found.metadata) == (["Why?"], ["4"], [{"id": "4"}])
    assert "no field 'lead'" in refusal(path, text_field="lead")


def test_xml_entities_fetch_nothing_and_do_not_multiply(tmp_path):
    (tmp_path / "private").write_text("secret")
    nested = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    content = f"""<!DOCTYPE a [<!ENTITY file SYSTEM "{(tmp_path / "private").as_uri()}">
        <!ENTITY e0 "mill">{nested}]><a>The &e0; &file;&e12;shut&hellip;</a>"""
    assert Documents(tmp_path / "a.xml", content).texts == ["The mill shut…"]


def test_a_reply_inside_a_post_is_text(tmp_path):
    forum = "<forum><post><text>Why?</text><post><text>Because.</text></post></post></forum>"
    assert Documents(tmp_path / "a.xml", forum).paragraphs == [["Why?", "Because."]]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.srt",
            "1\n00:00:01,000 --> 00:00:02,000\n{\\an8}- We left in\n\n2\n"
            '00:00:02,000 --> 00:00:03,000\n<font color="red">1984</font>\n\n'
            "3\n00:01:00,000 --> 00:01:02,000\nFish & tea.",
        ),
        (
            "a.vtt",
            "WEBVTT\nKind: captions\n\nSTYLE\n::cue {}\n\nfirst\n"
            "00:01.000 --> 00:02.000 align:start\n<v Ann>We<00:01.500><c> left in</c>\n\n"
            "NOTE not\nsaid\n\n00:02.000 --> 00:03.000\nWe left in\n1984\n\n"
            "01:00.000 --> 01:02.000\nFish &amp; tea.",
        ),
        (
            "a.ass",
            "[Script Info]\nTitle: x\n\n[Events]\n"
            "Dialogue: 0,0:00:01.00,0:00:03.00,Default,,0,0,0,,{\\i1}We left\\Nin 1984\n"
            "Dialogue: 0,0:01:00.00,0:01:02.00,Default,,0,0,0,,Fish & tea.",
        ),
    ],
)
def test_subtitles(tmp_path, name, content):
    assert Documents(tmp_path / name, content).paragraphs == [["We left in 1984", "Fish & tea."]]
    assert "--input-format subtitles" in refusal(tmp_path / "film", content)


@pytest.mark.parametrize(
    "content",
    [
        "\n\tIt/pps cost/vbd 1/2/cd ./.\n\n\tGo/vb on/rp\n",
        "<Sentence id=1>\nIt_PRP cost_VBD 1/2_CD ._.\n</Sentence>\nGo_VB on_RP",
        "=====\n\n[ It/PRP ]\ncost/VBD\n[ 1\\/2/CD ]\n./.\nGo/VB on/RP",
        "It_PRP\ncost_VBD\n1/2_CD\n._.\nGo_VB\non_RP",
        "It PRP B\ncost VBD B\n1/2 CD B\n. . O\n\nGo VB B\non RP B",
    ],
)
def test_tagged_text(tmp_path, content):
    assert Documents(tmp_path / "a", content, format="tagged").texts == ["It cost 1/2 .\nGo on\n"]


def test_conllu_comments_of_a_sentence_are_no_metadata(tmp_path):
    word = "1\t{}" + "\t_" * 8 + "\n\n"
    content = (
        f"# year = 1990\n# newdoc id = a\n# mood = x\n# sent_id = 1\n# text = Hi\n"
        f"{word.format('Hi')}# mood = y\n{word.format('Ho')}1\tbroken\n\n"
        f"# newdoc\n# text_en = Ha\n{word.format('Ha')}"
    )
    found = Documents(tmp_path / "a.conllu", content, max_bad_records=1)
    assert (found.texts, found.bad_lines) == (["Hi\nHo\n", "Ha\n"], [11])
    assert found.metadata == [{"year": "1990", "id": "a"}, {}]
