"""Object stores, web servers and all else that fsspec reaches."""

import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, TypeVar
from urllib.parse import unquote

from lmstore.errors import LmstoreError, UnreadableSource
from lmstore.readers.content import Content
from lmstore.readers.formats import FORMATS, compression_of, extension_of
from lmstore.sources.addresses import digest, scrubbed, without_secrets
from lmstore.sources.found import UNSETTLED, Found
from lmstore.sources.inputs import Input

Result = TypeVar("Result")

_RETRY_SECONDS = (0.5, 2.0)
_SILENT_SECONDS = 60
_VERSIONS = {"etag", "generation", "md5hash", "sha", "blob_id", "content-md5"}
_TIMES = {"lastmodified", "last-modified", "last_modified", "updated", "mtime", "modify"}
_EXTENSIONS = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "application/xml": ".xml",
    "text/xml": ".xml",
    "application/rss+xml": ".xml",
    "application/atom+xml": ".xml",
    "application/json": ".json",
    "application/x-ndjson": ".jsonl",
    "text/csv": ".csv",
    "application/zip": ".zip",
}


class Remote:
    """What one URL stands for: an object, or all those under a prefix."""

    def __init__(self, input: Input, scratch: Path) -> None:
        self._input, self._scratch = input, scratch
        self._is_web = input.path.lower().startswith(("http://", "https://"))
        self.path = (
            without_secrets(input.path) if self._is_web else without_secrets(input.path).rstrip("/")
        )
        self._files, self._root = self._file_system()

    def list(self) -> tuple[list[Found], bool]:
        """The objects, and whether they lie under a prefix. A web address is always one object."""
        info = self._patiently(lambda: self._files.info(self._root))
        if self._is_web or info["type"] != "directory":
            return [self._found(self.path, self._root, info)], False
        # By default a folder that cannot be listed is passed over, as if it were empty.
        strict = {} if self._files.async_impl else {"on_error": "raise"}
        listed = self._patiently(lambda: self._files.find(self._root, detail=True, **strict))
        root = self._root.rstrip("/")
        return [
            self._found(self.path + name.removeprefix(root), name, info)
            for name, info in sorted(listed.items())
            if not name.endswith("/")
        ], True

    def _file_system(self) -> tuple[Any, str]:
        import fsspec

        options: dict[str, Any] = {"skip_instance_cache": True, "use_listings_cache": False}
        if self._is_web:
            from aiohttp import ClientTimeout

            timeout = ClientTimeout(sock_connect=_SILENT_SECONDS, sock_read=_SILENT_SECONDS)
            options["client_kwargs"] = {"timeout": timeout, "trust_env": True}
        scheme = self._input.path.partition(":")[0].lower()
        try:
            fsspec.get_filesystem_class(scheme)
        except ValueError:
            raise LmstoreError(
                f"{self.path}: nothing reads {scheme}:// addresses; for a database, give --query"
            ) from None
        except ImportError as error:
            package = getattr(error.__cause__, "name", None) or f"fsspec[{scheme}]"
            raise LmstoreError(
                f"{self.path} needs a back end: run `pip install '{package.partition('.')[0]}'`"
            ) from None
        return self._patiently(lambda: fsspec.url_to_fs(self._input.path, **options))

    def _found(self, path: str, key: str, info: dict[str, Any]) -> Found:
        marks = {name.lower(): value for name, value in info.items() if value}
        version = [str(marks[name]) for name in sorted(marks.keys() & (_VERSIONS | _TIMES))]
        stamp = (
            f"{'' if version else UNSETTLED}remote:{info.get('size') or 0}:{digest(str(version))}"
        )
        name = path
        if self._is_web:
            name = unquote(path.partition("?")[0])
            name += _extension(name, marks.get("mimetype", ""))
        copy = self._scratch / uuid.uuid4().hex

        def download() -> IO[bytes]:
            if not copy.exists():
                unfinished = copy.with_suffix(".part")
                self._patiently(lambda: self._files.get_file(key, str(unfinished)))
                unfinished.rename(copy)
            return copy.open("rb")

        return Found(path, self._input, Content(name, download), stamp)

    def _patiently(self, action: Callable[[], Result]) -> Result:
        """Each back end has errors of its own, and they may quote the URL."""
        pauses = list(_RETRY_SECONDS)
        while True:
            try:
                return action()
            except Exception as error:
                # Over HTTP, any failure to look is reported as a missing file, with its cause.
                cause = (self._is_web and error.__cause__) or error
                if not (pauses and _may_pass(cause)):
                    raise UnreadableSource(self._reason(cause)) from None
            time.sleep(pauses.pop(0))

    def _reason(self, error: BaseException) -> str:
        if isinstance(error, FileNotFoundError) or getattr(error, "status", None) == 404:
            return "there is nothing at this address: check it"
        return f"it cannot be fetched: {scrubbed(error, self._input.path)}"


def _may_pass(error: BaseException) -> bool:
    if isinstance(status := getattr(error, "status", None), int):
        return status >= 500 or status in (408, 429)
    return not isinstance(error, FileNotFoundError | PermissionError)


def _extension(name: str, media_type: str) -> str:
    """What a server's media type adds to a name that tells no format, such as /wiki/Oak."""
    is_telling = extension_of(name) in FORMATS or compression_of(name)
    return "" if is_telling else _EXTENSIONS.get(media_type, "")
