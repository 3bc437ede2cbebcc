"""The explorer, in a real browser and over HTTP."""

import math
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, urlencode, urlsplit

import httpx
import psutil
import pytest
from browsing import HOSTILE, browser, overflowing, visit  # noqa: F401
from playwright.sync_api import expect
from support import LMSTORE, run

import lmstore
from lmstore.explorer import app, explore

# ruff: noqa: F811

SPEECHES = [
    {"date": "2020-01-05", "kind": "speech", "text": "The war began. We fear the war."},
    {"date": "2020-01-20", "kind": "letter", "text": "The war goes on, and peace is far."},
    {"date": "2021-03-01", "kind": "speech", "text": "Peace came at last. The War is over."},
    {"date": "2022-07-09", "kind": "letter", "text": "Peace holds. " * 15},
]


@pytest.fixture(scope="module")
def speeches(tmp_path_factory):
    path = tmp_path_factory.mktemp("explored") / "speeches.duckdb"
    lmstore.ingest(path, texts=SPEECHES, ratios="1,0,0")
    return path


@pytest.fixture(scope="module")
def url(speeches):
    with explore(speeches) as explorer:
        yield explorer.url


def card(page, name):
    return page.locator(f"[data-card={name}]")


def settled(page):
    expect(page.locator("[aria-busy=true]:visible")).to_have_count(0)
    return page


def state(page):
    return {name: value for name, [value] in parse_qs(urlsplit(page.url).query).items()}


def get(url, path="", headers=None, **query):
    base, _, token = url.partition("?")
    address = f"{base}{path}?{token}&{urlencode(query)}"
    return httpx.get(address, headers=headers, trust_env=False, timeout=120)


def test_a_search_fills_every_card_and_the_address_bar(visit, url, speeches):
    page = visit(url)
    expect(card(page, "overview")).to_contain_text("Rank and frequency")
    page.keyboard.type("the war, pea*, zebra\n")
    settled(page)
    assert state(page)["q"] == "the war, pea*, zebra"
    assert card(page, "counts").locator("b").all_inner_texts() == ["4", "17", "0"]
    assert page.locator(".role-legend-label:visible").all_text_contents() == [
        "the war",
        "pea*",
        "zebra",
    ]
    expect(card(page, "trend")).to_contain_text("“zebra” is absent")
    assert page.locator("mark").all_inner_texts() == ["The war", "the war", "The war", "The War"]
    with lmstore.open(speeches) as store:
        likeliest = store.model().probability("began", ["The", "war"])
    expect(card(page, "next_words").locator("tr", has_text="began")).to_contain_text(
        f"{likeliest:.2%}"
    )

    page.get_by_label("Match case").check()
    assert card(settled(page), "counts").locator("b").all_inner_texts() == ["1", "1", "0"]
    page.go_back()
    expect(card(page, "counts").locator("b").first).to_have_text("4")
    page.click("#phrase-2")
    expect(card(page, "collocates").locator("td").first).to_have_text("holds")
    page.click("#later")
    expect(page.locator("mark")).to_have_count(5)
    expect(visit(page.url).get_by_role("status")).to_have_text("13 to 17 of 17")


def test_a_point_leads_to_its_passages_by_mouse_and_by_keyboard(visit, url):
    page = settled(visit(f"{url}&q=peace,war&per=year"))
    point = page.locator(".mark-symbol.role-mark").last.locator("path").nth(3)
    point.hover(force=True)
    expect(page.locator("#vg-tooltip-element")).to_contain_text("2020")
    point.click(force=True)
    expect(page.locator("mark")).to_have_text(["war"] * 3)

    page.get_by_label("By").first.select_option("kind")
    expect(page.locator(".mark-rect.role-mark path")).to_have_count(4)
    settled(page).focus("summary")
    for key in ("Enter", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("mark")).to_have_text(["Peace"])
    expect(card(page, "contexts")).to_be_focused()
    page.keyboard.press("/")
    expect(page.get_by_label("Phrases")).to_be_focused()


def test_a_sentence_is_scored_by_the_chosen_model(visit, url):
    page = visit(f"{url}&q=war")
    page.get_by_label("Order").select_option("1")
    page.get_by_label("Method").select_option("mle")
    page.get_by_label("Sentence").fill("Peace zebra")
    page.keyboard.press("Enter")
    # The text has 74 tokens in 20 sentences, and 16 of them are "Peace".
    bits = [f"{math.log2(94 / 16):.1f}", "∞", f"{math.log2(94 / 20):.1f}"]
    expect(page.locator(".tokens small")).to_have_text(bits)
    expect(page.locator(".tokens .unknown bdi")).to_have_text("zebra")


def test_text_stays_text_on_a_phone_in_the_dark(visit, store):
    words = " ".join([*HOSTILE, "long" * 100])
    texts = [{"text": words, HOSTILE[1]: name} for name in HOSTILE * 2]
    lmstore.ingest(store, texts=texts, pretokenized=True, ratios="1,0,0")
    with explore(store) as explorer:
        query = urlencode({"q": f"{HOSTILE[0]}, *", "text": words})
        page = settled(visit(f"{explorer.url}&{query}", 360, color_scheme="dark"))
        for name in ("counts", "trend", "contexts", "next_words", "surprisal"):
            expect(card(page, name)).to_contain_text(HOSTILE[0])
        assert not overflowing(page) and not page.get_by_role("alert").count()
        card(page, "collocates").get_by_text(HOSTILE[2]).click()
        expect(page.locator("mark").first).to_have_text(HOSTILE[2])
        page.get_by_role("link", name="Overview").click()
        card(page, "overview").get_by_text(HOSTILE[7], exact=True).first.click()
        expect(page.locator("mark").first).to_have_text(HOSTILE[7])
        assert page.locator("img").count() == 0
        page.close()


def test_right_to_left_text_and_a_newly_published_store(visit, store):
    lmstore.ingest(store, texts=["ذهب الولد إلى المدرسة."], language="ar")
    with explore(store) as explorer:
        page = settled(visit(f"{explorer.url}&{urlencode({'q': 'الولد'})}"))
        before, match, after = (
            page.locator(part).bounding_box()["x"] for part in (".before", "mark", ".after")
        )
        assert before > match > after
        lmstore.ingest(store, texts=["عاد الولد."])
        expect(page.locator("mark")).to_have_count(2)
        page.close()


def test_ambiguous_dates_ask_for_their_format(visit, store):
    lmstore.ingest(store, texts=[{"text": "a", "day": day} for day in ("01/02/2020", "01/03/2020")])
    with explore(store) as explorer:
        page = visit(f"{explorer.url}&q=a")
        page.get_by_label("Date format").fill("%d/%m/%Y")
        page.keyboard.press("Enter")
        expect(page.locator(".role-axis-label").first).to_contain_text("Mar 2020")
        page.close()


def test_links_in_a_store_of_characters_lead_to_the_same_characters(store):
    lmstore.ingest(store, texts=["ab cd"], tokenizer="characters", ratios="1,0,0")
    with explore(store) as explorer:
        assert "q=b+cd&" in get(explorer.url, "cards/next_words", q="b c").text


def test_every_route_needs_the_token_and_a_loopback_name(url):
    base = url.partition("?")[0]
    for path in ("", "script.js", "version", "cards/counts"):
        assert get(url, path, q="war").status_code == 200
        assert get(url, path, {"host": "example.test"}, q="war").status_code == 400
        for token in ("", "token=", "token=wrong", "token=é"):
            refused = get(f"{base}?{token}", path, q="war")
            assert refused.status_code == 403 and "speeches" not in refused.text


@pytest.mark.parametrize(
    ("name", "query", "message"),
    [
        ("counts", {"q": "a," * 9}, "1 to 8 phrases"),
        ("counts", {"q": "a " * 300}, "400 characters"),
        ("surprisal", {"text": "a " * 600}, "1000 characters"),
        ("surprisal", {"text": "a " * 450}, "400 tokens"),
        ("surprisal", {"text": "a", "order": 9}, "order"),
        ("surprisal", {"text": "a", "method": "none"}, "kneser_ney"),
        ("trend", {"q": "war", "by": "it's"}, "No document has the field"),
        ("trend", {"q": "war", "per": "it's"}, "Unknown period"),
        ("contexts", {"q": "war", "split": "it's"}, "Unknown split"),
        ("contexts", {"q": "war", "at": "=it's"}, "There are none"),
        ("collocates", {"q": "war", "measure": "it's"}, "Unknown measure"),
        ("next_words", {"q": "it's"}, "never occurs"),
    ],
)
def test_a_bad_request_gets_a_reason(url, name, query, message):
    assert message in get(url, f"cards/{name}", **query).text


def test_heavy_requests_are_cancelled_and_the_next_is_answered(store, monkeypatch):
    lmstore.ingest(store, texts=["a " * 200_000], pretokenized=True, order=1)
    heavy = ", ".join(["a " * 24] * 8)
    with explore(store, memory="500MB") as explorer, ThreadPoolExecutor(6) as pool:
        monkeypatch.setattr(app, "SECONDS", 0)
        answers = pool.map(lambda _: get(explorer.url, "cards/counts", q=heavy).text, range(6))
        assert all("was cancelled" in answer for answer in answers)
        monkeypatch.undo()
        assert "200,000" in get(explorer.url, "cards/counts", q="a").text


def test_the_command_prints_its_address_and_stops_at_ctrl_c(speeches, tmp_path):
    command = [*LMSTORE, "explore", speeches]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            assert "speeches" in get(url).text
            sockets = psutil.Process(server.pid).net_connections()
            assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
            assert "--port" in run("explore", speeches, "--port", urlsplit(url).port, code=1).stderr
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 130
    assert "no store" in run("explore", tmp_path / "none.duckdb", code=1).stderr
