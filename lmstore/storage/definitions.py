"""Which views and macros a store has from lmstore, and whether they are the present ones."""

import hashlib
import json
import os
from collections.abc import Mapping
from functools import cache

from duckdb import DuckDBPyConnection

from lmstore.schema import FOLDER

DEFINITIONS_HASH = "lm_definitions_hash"
_DEFINITIONS = "lm_definitions"
_FORMAT_2_VIEWS = """
    bag_of_words bigrams collocations corpus_stats documents evaluation frequency_spectrum
    ingestions long_tail mle ngrams probabilities rejections result_summary results runs
    sentences settings sources trigrams unigrams vocabulary zipf
"""
_FORMAT_2_MACROS = """
    collocations_in concordance evaluate fit_zipf keywords keywords_against next_words one_hot
    score_tokens similar_documents similar_words skipgrams trend vocabulary_growth
"""
_ENTRIES = """
    select kind, name
    from (
        select 'view' as kind, view_name as name, view_oid as oid, database_name, schema_name
        from duckdb_views()
        union all
        select 'table', table_name, table_oid, database_name, schema_name from duckdb_tables()
        union all
        select replace(function_type, 'table_macro', 'macro table'), function_name, function_oid,
            database_name, schema_name
        from duckdb_functions()
    )
    where database_name = current_database() and schema_name = 'main'
    group by kind, name
    order by min(oid)
"""


@cache
def definitions_hash() -> str:
    """Of all that is in schema/."""
    digest = hashlib.sha256()
    for folder, inner, names in os.walk(FOLDER):
        inner[:] = sorted(set(inner) - {"__pycache__", "upkeep"})
        for name in sorted(names):
            if name.endswith((".py", ".sql", ".toml")):
                with open(os.path.join(folder, name), "rb") as file:
                    digest.update(name.encode() + file.read())
    return digest.hexdigest()[:16]


def drop_definitions(connection: DuckDBPyConnection, settings: Mapping[str, str]) -> None:
    """Each before those that it uses. What analysts added stays."""
    if _DEFINITIONS in settings:
        own = json.loads(settings[_DEFINITIONS])
    else:
        macros = _FORMAT_2_MACROS.split()
        own = [
            (kind, name)
            for kind, name in _entries(connection)
            if kind != "table"
            and (
                name.startswith("lm_")
                or name in (_FORMAT_2_VIEWS.split() if kind == "view" else macros)
            )
        ]
    for kind, name in reversed(own):
        connection.execute(f'drop {kind} if exists "{name}"')


def add_definitions(connection: DuckDBPyConnection, order: int) -> dict[str, str]:
    """Returns the rows of lm_settings that record them. A name that an analyst has stays theirs."""
    from lmstore.schema.install import install_definitions

    before = _entries(connection)
    # Without dependencies, EXPORT DATABASE lists a macro before those that it calls.
    connection.execute("set enable_macro_dependencies = true; set enable_view_dependencies = true")
    install_definitions(connection, order, {name.lower() for _, name in before})
    connection.execute("reset enable_macro_dependencies; reset enable_view_dependencies")
    added = [entry for entry in _entries(connection) if entry not in before]
    return {DEFINITIONS_HASH: definitions_hash(), _DEFINITIONS: json.dumps(added)}


def _entries(connection: DuckDBPyConnection) -> list[tuple[str, str]]:
    """The kind and name of each table, view and macro, in the order of their making."""
    return connection.execute(_ENTRIES).fetchall()
