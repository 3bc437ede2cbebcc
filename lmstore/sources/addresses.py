"""URLs, and the form of one that may be stored or shown."""

import hashlib
import os
import re
from urllib.parse import quote, unquote

_URL = re.compile(r"[a-zA-Z][\w+.-]+(://|::)")
_USER = re.compile(r"(?<=://)(?:[^/?#:@\[]*:(?!:|\d+(?:[/?#]|$))[^@]*@(?:[^/?#]*@)?|[^/?#]*@)")
"""Also with a password that holds / or @ unescaped. A port, or the :: of a chain, starts none."""
_AZURE = ("abfs://", "abfss://", "wasb://", "wasbs://")
"""Here, what stands before @ is a container."""
_SIGNATURE = re.compile(
    r"x-(amz|goog|oss)-.*|sig(nature)?|expires|policy|(awsaccesskey|googleaccess|key-pair-)id"
    r"|(access_|auth_|private_)?token|api[_-]?key|jwt|hmac|password",
    re.I,
)
_AZURE_SIGNATURE = re.compile(r"s[eiprstv]|spr|sip|srt|sdd|sk[a-z]{1,3}")
"""Ordinary names too, so they are taken for a part of a signature only beside `sig`."""


def is_url(path: str) -> bool:
    return _URL.match(path) is not None and "://" in path


def local_path(path: str) -> str:
    """A file:// URL as a path, and anything else as it is."""
    if not path.lower().startswith("file://"):
        return path
    path = path[len("file://") :].removeprefix("localhost")
    return path if os.path.exists(path) else unquote(path)


def without_secrets(url: str) -> str:
    """Without user, password or query string. A digest stands for the query, less its signature.

    So `report?id=1` and `report?id=2` are two sources, and a link that is signed anew is one.
    """
    if not is_url(url):
        return url
    shown = url if url.startswith(_AZURE) else _USER.sub("", url)
    if not shown.lower().startswith(("http:", "https:")) and "=" not in shown:
        return shown
    address, _, query = shown.partition("#")[0].partition("?")
    parts = {part: part.partition("=")[0] for part in query.split("&") if part}
    is_azure = "sig" in parts.values()
    lasting = sorted(
        part
        for part, name in parts.items()
        if not (_SIGNATURE.fullmatch(name) or (is_azure and _AZURE_SIGNATURE.fullmatch(name)))
    )
    return f"{address}?{digest('&'.join(lasting))}" if lasting else address


def scrubbed(error: BaseException, url: str) -> str:
    """A library's message on one line, without the secrets of a URL that it may quote."""
    user = _USER.search(url)
    query = _USER.sub("", url).partition("?")[2]
    secrets = [user[0][:-1].split(":", 1)[-1]] if user else []
    secrets += [
        value
        for _, _, value in (part.partition("=") for part in query.split("&"))
        if len(value) > 3
    ]
    message = re.sub(r"(://[^\s?]*)\?[^\s'\"]*", r"\1", _USER.sub("", str(error)))
    for secret in filter(None, secrets):
        for spelling in {secret, unquote(secret), quote(secret, safe="")}:
            message = message.replace(spelling, "***")
    return " ".join(message.split())[:300] or type(error).__name__


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:12]
