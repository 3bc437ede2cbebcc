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
    r"x-(amz|goog|oss)-.*|.*(sig|token|key|auth|secret|passw|pwd|credential|expir|hmac).*"
    r"|policy|exp|code|jwt|googleaccessid|s[eiprstv]|spr|sip|srt|sdd|sk[a-z]{1,3}",
    re.I,
)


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
    address, _, query = (url if url.startswith(_AZURE) else _USER.sub("", url)).partition("?")
    parts = filter(None, query.split("&"))
    lasting = sorted(part for part in parts if not _SIGNATURE.fullmatch(part.partition("=")[0]))
    return f"{address}?{digest('&'.join(lasting))}" if lasting else address


def scrubbed(error: BaseException, url: str) -> str:
    """A library's message on one line, without the secrets of a URL that it may quote."""
    user = _USER.search(url)
    query = _USER.sub("", url).partition("?")[2]
    secrets = [user[0][:-1].split(":", 1)[-1]] if user else []
    secrets += [
        value
        for name, _, value in (part.partition("=") for part in query.split("&"))
        if _SIGNATURE.fullmatch(name) and len(value) > 3
    ]
    message = re.sub(r"(://[^\s?]*)\?[^\s'\"]*", r"\1", _USER.sub("", str(error)))
    for secret in filter(None, secrets):
        for spelling in {secret, unquote(secret), quote(secret, safe="")}:
            message = message.replace(spelling, "***")
    return " ".join(message.split())[:300] or type(error).__name__


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:12]
