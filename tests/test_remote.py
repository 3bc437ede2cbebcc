"""Web servers, object stores and databases."""

import gzip
import io
import shutil
import zipfile

import boto3
import pytest
import sqlalchemy
from servers import LOOPBACK, Web, free_port, postgresql, s3_server
from support import changes, query, rows, run, texts, write

import lmstore
from lmstore.sources import urls
from lmstore.sources.addresses import without_secrets

SECRET = "s3cr3tw0rd"


@pytest.fixture(autouse=True)
def local_and_quick(monkeypatch):
    monkeypatch.setenv("no_proxy", LOOPBACK)
    monkeypatch.setattr(urls, "_RETRY_SECONDS", (0.01, 0.01))


@pytest.fixture
def web():
    server = Web()
    yield server
    server.stop()


def zipped(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(f"{name}.txt", text)
    return file.getvalue()


def test_http(store, web):
    web.pages = {
        "/a.jsonl.gz": gzip.compress(b'{"text": "One."}'),
        "/wiki/Oak": b"<p>An <b>oak</b>.</p><script>no</script>",
        "/c.zip": zipped(a="Two.", b="Three."),
    }
    addresses = [web.url + path for path in web.pages]
    web.faults = [503, "cut"]
    assert changes(store, addresses) == {"added": 4}
    assert texts(store) == ["One .", "An oak .", "Two .", "Three ."]
    web.downloads = 0
    assert (changes(store, addresses), web.downloads) == ({"unchanged": 4}, 0)

    web.pages["/c.zip"] = zipped(a="Dos.")
    web.faults = ["cut"] * 3
    with pytest.raises(lmstore.SourcesRejected, match=r"c\.zip: it cannot be fetched"):
        lmstore.ingest(store, addresses, sync=True)
    assert len(texts(store)) == 4
    assert changes(store, addresses, sync=True) == {"replaced": 1, "unchanged": 2, "removed": 1}

    web.stop()
    assert rows("ingest", store, *addresses, "--sync", code=1)[0]["rejected"] == 3
    assert texts(store) == ["One .", "An oak .", "Dos ."]


def test_a_signed_link_is_one_source_and_leaves_no_secret(store, web):
    web.pages["/a.txt"] = b"One."
    signed = f"http://me:{SECRET}@{web.url[7:]}/{{}}?id=1&X-Amz-Signature={SECRET}"
    assert changes(store, signed.format("a.txt")) == {"added": 1}
    assert changes(store, signed.format("a.txt") + "0") == {"unchanged": 1}
    web.faults = [403] * 9
    errors = run("ingest", store, signed.format("b.txt"), code=1).stderr
    assert ("403" in errors, SECRET in errors) == (True, False)
    assert SECRET.encode() not in store.read_bytes()
    assert lmstore.remove(store, signed.format("a.txt")).removed == 1


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("postgresql://me:pa/ss?w@host:5432/db", "postgresql://host:5432/db"),
        ("https://host:8080/@name/a.txt?sv=1&sig=x", "https://host:8080/@name/a.txt"),
        ("zip://a.txt::ftp://me:pw@host/c.zip", "zip://a.txt::ftp://host/c.zip"),
        ("https://host/a.txt#access_token=x", "https://host/a.txt"),
        ("s3://bucket/what?/#1.txt", "s3://bucket/what?/#1.txt"),
        ("https://token@host/a.txt", "https://host/a.txt"),
    ],
)
def test_addresses_are_shown_without_secrets(url, shown):
    assert without_secrets(url) == shown


@pytest.mark.parametrize("name", ["id", "author", "keyword", "code", "st"])
def test_another_query_is_another_source(name):
    assert without_secrets(f"http://host/get?{name}=a") != without_secrets(
        f"http://host/get?{name}=b"
    )


def test_s3(store, monkeypatch):
    with s3_server() as (address, requests, failing):
        for name, value in {
            "ENDPOINT_URL": address,
            "ACCESS_KEY_ID": "test",
            "SECRET_ACCESS_KEY": "test",
            "DEFAULT_REGION": "us-east-1",
            "EC2_METADATA_DISABLED": "true",
            "MAX_ATTEMPTS": "1",
        }.items():
            monkeypatch.setenv(f"AWS_{name}", value)
        monkeypatch.setenv("MOTO_S3_DEFAULT_MAX_KEYS", "2")
        monkeypatch.setattr("s3fs.S3FileSystem.retries", 1)
        bucket = boto3.resource("s3").create_bucket(Bucket="corpus")
        objects = {
            "a.txt": b"One.",
            "d/b.txt": b"Two.",
            "d/c.zip": zipped(c="Three."),
            "_SUCCESS": b"",
        }
        for key, content in objects.items():
            bucket.put_object(Key=f"news/{key}", Body=content)
        bucket.put_object(Key="newsletter.txt", Body=b"Another prefix.")

        assert changes(store, "s3://corpus/news/") == {"added": 3}
        requests.clear()
        assert changes(store, "s3://corpus/news", sync=True) == {"unchanged": 3}
        assert ("next page" in requests, "download" in requests) == (True, False)

        bucket.put_object(Key="news/a.txt", Body=b"Uno.")
        for fault in ("next page", "download"):
            failing[:] = [fault]
            with pytest.raises(lmstore.SourcesRejected, match="cannot be fetched"):
                lmstore.ingest(store, "s3://corpus/news", sync=True)
            assert texts(store) == ["One .", "Two .", "Three ."]
        failing.clear()
        bucket.Object("news/d/c.zip").delete()
        assert changes(store, "s3://corpus/news", sync=True) == {
            "replaced": 1,
            "unchanged": 1,
            "removed": 1,
        }
        assert query(
            store, "select source from sources union all select source from rejections"
        ) == [
            ("s3://corpus/news/d/b.txt",),
            ("s3://corpus/news/a.txt",),
        ]


def test_file_urls_are_paths(store, folder):
    assert changes(store, folder.as_uri()) == {"unchanged": 2}


def test_what_is_missing_is_named(store, tmp_path):
    for arguments, remedy in [
        (["gcs://bucket/a.txt"], "pip install 'gcsfs'"),
        (
            [f"mysql+pymysql://me:{SECRET}@{LOOPBACK}/db", "--query", "select 1"],
            "pip install 'pymysql'",
        ),
        ([f"sqlite:///{tmp_path}/none.db", "--query", "select 1"], "no database at"),
    ]:
        errors = run("ingest", store, *arguments, code=1).stderr
        assert (remedy in errors, SECRET in errors) == (True, False), errors
    assert "--query" in run("ingest", store, f"postgresql://{LOOPBACK}/db", code=2).stderr
    assert (
        "database URL"
        in run("ingest", store, write(tmp_path / "a.txt", "A."), "--query", "x", code=2).stderr
    )
    unescaped = f"postgresql://me:a@{SECRET}/b@{LOOPBACK}/db"
    assert SECRET not in run("ingest", store, unescaped, "--query", "select 1", code=2).stderr
    assert not (tmp_path / "none.db").exists()


@pytest.fixture(params=["sqlite", "postgresql"] if shutil.which("initdb") else ["sqlite"])
def database(request, tmp_path):
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path}/news.db"
    else:
        with postgresql(SECRET) as url:
            yield url


def execute(url, *statements):
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).begin() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


def test_a_database(store, database):
    execute(
        database,
        "create table articles (id integer, published date, body text)",
        "insert into articles values (1, '2026-01-02', 'One.'), "
        "(2, null, 'Two.'), (3, null, 'Three.')",
    )
    options = {
        "query": "select id, published, body as text from articles "
        "where body not like '%:x%' order by id",
        "id_field": "id",
    }
    assert changes(store, database, **options) == {"added": 1}
    assert changes(store, database, **options) == {"unchanged": 1}
    execute(
        database,
        "update articles set body = 'Dos.' where id = 2",
        "delete from articles where id = 3",
    )
    assert changes(store, database, **options) == {"replaced": 1}
    assert texts(store) == ["One .", "Dos ."]
    assert query(
        store, "select document_id, metadata ->> 'published' from documents order by 1"
    ) == [
        (1, "2026-01-02"),
        (4, None),
    ]
    with pytest.raises(lmstore.SourcesRejected, match="the query failed"):
        lmstore.ingest(store, database, query="delete from articles returning body as text")
    assert changes(store, database, **options) == {"unchanged": 1}
    assert SECRET.encode() not in store.read_bytes()


def test_a_database_that_dies_midway_loses_nothing(store, database):
    is_server = database.startswith("postgresql")
    # The last rows end the server's process, or in SQLite raise an error.
    death = "pg_terminate_backend(pg_backend_pid())::text" if is_server else "json('{' || n)"
    sql = f"""
        with recursive numbers(n) as (select 1 union all select n + 1 from numbers where n < 9000)
        select case when n > (select lasts from fate) then {death} else 'Row.' end as text
        from numbers"""
    execute(database, "create table fate (lasts integer)", "insert into fate values (9000)")
    lmstore.ingest(store, database, query=sql)
    execute(database, "update fate set lasts = 7000")
    assert "the query failed" in run("ingest", store, database, "--query", sql, code=1).stderr
    assert len(texts(store)) == 9000


def test_a_server_that_is_down_leaks_no_password(store):
    url = f"postgresql+psycopg://me:{SECRET}@{LOOPBACK}:{free_port()}/db?password={SECRET}"
    errors = run("ingest", store, url, "--query", "select 1", code=1).stderr
    assert ("the query failed" in errors, SECRET in errors) == (True, False)
