"""The marker, checksum and index files that data tools leave beside their data."""

import re

_MARKER = re.compile(
    r"""
      _(SUCCESS|FAILURE|DONE|metadata|common_metadata|last_checkpoint|SUCCESS\.\w+)
    | _(started|committed)_\w+
    | (MD5|SHA\d*|B2|CHECK)SUMS?(\.(txt|asc|sig|gpg))?
    | (tag)?manifest-(md5|sha\d+)\.txt | bagit\.txt | bag-info\.txt
    | dataset_infos?\.json | dataset_dict\.json
    | Thumbs\.db | desktop\.ini | ~\$.*\.(xls|doc|ppt)[xm]?
    | .*\.(crc|md5|md5sum|sha\d+|sha\d+sum|sfv|dvc) | .*_\$folder\$ | .*:Zone\.Identifier
    """,
    re.I | re.X,
)
_FOLDERS = {"_temporary", "_delta_log", "_spark_metadata", "__MACOSX"}


def is_marker(name: str) -> bool:
    """Whether a file or folder of this name, given without its parents, holds no documents."""
    return name in _FOLDERS or _MARKER.fullmatch(name) is not None
