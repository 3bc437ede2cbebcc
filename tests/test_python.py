"""The Python interface, as it is used in a notebook."""

import inspect
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from support import SAM, texts

import lmstore


def test_calls_do_what_they_look_like(store):
    lmstore.ingest(store, [{"text": "One of the best. One of the rest.", "n": 1}], ratios=(1, 0, 0))
    lmstore.ingest(store, ({"text": text} for text in ["One of the best."]))
    assert len(texts(store)) == 3
    with lmstore.open(store) as opened:
        assert opened.top("of the *").fetchall()[0][-1] == 2
        assert opened.model().predict(["One", "of"])["word"][0].as_py() == "the"
        with opened.derive(store.with_name("lower.duckdb"), lowercase=True) as lower:
            assert lower.tokenize("One") == ["one"]
        assert list(pd.DataFrame(opened.evaluate("train"))["split"]) == ["train"]
    with pytest.raises(lmstore.LmstoreError, match="did you mean 'lowercase'"):
        lmstore.ingest(store, texts=["A."], lowercse=True)


def test_threads_share_a_store(make_store):
    store = make_store(SAM, test="I am Bob")
    model = store.model(partial=True)
    questions = [
        lambda: store.sql("select count(*), any_value(tokenize('I am')) from ngrams").fetchall(),
        lambda: store.top("I *").fetchall(),
        lambda: store.concordance("am").fetchall(),
        lambda: store.evaluate()[0].oov,
        lambda: model.evaluate().tokens,
        lambda: model.predict("I")["word"].to_pylist(),
    ]
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda ask: ask(), sorted(questions * 4, key=questions.index)))
        relation = pool.submit(store.zipf).result()
    assert answers == [ask() for ask in questions for _ in range(4)]
    assert relation.fetchall() == store.zipf().fetchall()


def test_every_public_name_has_a_docstring(make_store):
    store = make_store(SAM)
    public = {name: getattr(lmstore, name) for name in lmstore.__all__ if name != "__version__"}
    for owner in (lmstore.Store, lmstore.Mixture, type(store.model())):
        public |= {
            f"{owner.__name__}.{name}": member
            for name, member in inspect.getmembers(owner)
            if not name.startswith("_") and (callable(member) or hasattr(member, "__get__"))
        }
    assert [name for name, member in public.items() if not inspect.getdoc(member)] == []


def test_importing_changes_nothing_in_the_process():
    program = """if True:
        import os, sys
        before = dict(os.environ), list(sys.meta_path), list(sys.path)
        import lmstore
        assert (dict(os.environ), sys.meta_path, sys.path) == before and len(lmstore.__path__) == 1
        assert not {"numpy", "duckdb", "prefect"} & sys.modules.keys()
    """
    subprocess.run([sys.executable, "-P", "-c", program], check=True)
