"""Finds all that some inputs stand for."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from lmstore.errors import UnreadableSource, UsageError
from lmstore.sources.addresses import is_url, without_secrets
from lmstore.sources.archives import Archive, is_archive
from lmstore.sources.databases import is_database, query_result
from lmstore.sources.folders import files_in, named_file
from lmstore.sources.found import Found, Listing, is_hidden, parents
from lmstore.sources.inputs import Input
from lmstore.sources.memory import spooled, spooled_file
from lmstore.sources.urls import Remote


def list_sources(inputs: Sequence[Input], scratch: Path, skipped: Collection[str] = ()) -> Listing:
    """In the order of the inputs, with archives still closed. No folder gives a `skipped` file.

    `scratch` takes the copies of all but local files, and must last while they are read.
    """
    listing = Listing()
    for input in inputs:
        if "query" in input.options and not any(map(is_database, inputs)):
            raise UsageError("--query needs a database URL, such as sqlite:///news.db")
        listing.files += _listed(spooled(input, scratch), listing, scratch, skipped)
    return listing


def open_archives(listing: Listing, scratch: Path, stored: Mapping[str, str] = {}) -> Listing:
    """With members in the place of archives, and each file once. `stored` has stamps by path."""
    files = _distinct(listing)
    archives = {file.path for file in files if is_archive(file)}
    below: dict[str, dict[str, str]] = defaultdict(dict)
    for path, stamp in stored.items() if archives else ():
        for archive in archives.intersection(parents(path)):
            below[archive][path] = stamp
    opened = replace(listing, files=[], contents=dict(listing.contents), empty=list(listing.empty))
    for file in files:
        if file.path in archives:
            opened.files += _members(file, opened, scratch, below[file.path])
        else:
            opened.files.append(file)
    return opened


def _listed(input: Input, listing: Listing, scratch: Path, skipped: Collection[str]) -> list[Found]:
    if input.label:
        return [_named(spooled_file(input), listing)]
    if is_database(input):
        return [query_result(input, scratch)]
    if is_url(input.path):
        try:
            remote = Remote(input, scratch)
            folder, (files, is_prefix) = remote.path, remote.list()
        except UnreadableSource as error:
            return [Found.unreadable(without_secrets(input.path).rstrip("/"), input, str(error))]
        if not is_prefix:
            return [_named(file, listing) for file in files]
        listing.contents[folder] = {file.path for file in files}
        files = [file for file in files if not is_hidden(file.path[len(folder) + 1 :])]
    elif os.path.isdir(input.path):
        folder = os.path.realpath(input.path).rstrip("/")
        files = [file for file in files_in(folder, input) if file.real_path not in skipped]
    else:
        return [_named(named_file(input), listing)]
    taken = [file for file in files if file.input.takes(file.path[len(folder) + 1 :])]
    _add_folder(listing, folder, input, is_whole=len(taken) == len(files))
    if os.path.islink(link := input.path.rstrip("/")):
        # It may come to point elsewhere.
        _add_folder(
            listing, named_file(input.changed(path=link)).path, input, len(taken) == len(files)
        )
    if not files:
        listing.empty.append(without_secrets(input.path))
    return taken


def _named(file: Found, listing: Listing) -> Found:
    file.is_named = True
    if is_archive(file):
        _add_folder(listing, file.path, file.input, is_whole=False)
    return file


def _add_folder(listing: Listing, folder: str, input: Input, is_whole: bool) -> None:
    listing.folders.add(folder)
    if input.split:
        listing.named_folders[folder, "" if is_whole else input.options.get("glob", "")] = (
            input.split
        )


def _members(
    file: Found, listing: Listing, scratch: Path, stored: Mapping[str, str]
) -> list[Found]:
    # In a folder, the pattern has already picked the archive itself.
    input = (
        file.input
        if file.is_named
        else file.input.changed(options=file.input.options | {"glob": ""})
    )
    archive = Archive(file, input, scratch)
    try:
        members = archive.members(stored)
    except UnreadableSource as error:
        return [Found.unreadable(file.path, input, str(error))]
    listing.contents[file.path] = archive.paths
    if file.is_named and not archive.paths:
        listing.empty.append(file.path)
    return members


def _distinct(listing: Listing) -> list[Found]:
    """A file that is named itself is read as it says there, and not as its folder says."""
    kept: dict[str, Found] = {}
    for file in sorted(listing.files, key=lambda file: not file.is_named):
        first = kept.setdefault(file.real_path or file.path or file.hashed(), file)
        is_local = file.real_path or not file.path
        if (
            not is_local
            and file.is_named
            and first.input.path.rstrip("/") != file.input.path.rstrip("/")
        ):
            raise UsageError(
                f"two inputs are both {file.path}, so one would be lost: name them apart"
            )
        if first is file or file.input.split in (None, first.input.split):
            continue
        if first.input.split:
            raise UsageError(
                f"{file.path or file.input.label} is named for both {first.input.split} and "
                f"{file.input.split}: choose one"
            )
        first.input = first.input.changed(split=file.input.split)
    chosen = set(map(id, kept.values()))
    return [file for file in listing.files if id(file) in chosen]
