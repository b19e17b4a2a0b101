"""Headers compared by what they say, not by how they are typed."""

import hashlib
import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache

from clv_pipeline.intake.currency import canonical, is_currency


def _words(header: str) -> list[str]:
    bare = "".join(char for char in unicodedata.normalize("NFKD", header) if not unicodedata.combining(char))
    return re.findall(r"[^\W_]+|[$€£¥₹]", bare.casefold().replace("#", " no "))


def plain(header: str) -> str:
    return " ".join(_words(header))


def spelling(header: str) -> str:
    """A header without letter case, accents, spacing and punctuation."""
    return "".join(_words(header)) or header.strip()


@lru_cache(maxsize=4096)
def key(header: str) -> str:
    """What a header means: `Amount (EUR)` is an amount, and `Date (UTC)` a date."""
    return "".join(word for word in _words(header) if word != "utc" and not is_currency(word))


def header_currency(header: str) -> str | None:
    return next((canonical(word) for word in _words(header) if is_currency(word)), None)


def column_name(header: str, taken: Collection[str]) -> str:
    """A user's header in snake_case, numbered if that name is taken."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", header))
    name = stem = "_".join(re.findall(r"[^\W_]+", words.lower())) or "column"
    copies = 1
    while name in taken:
        copies += 1
        name = f"{stem}_{copies}"
    return name


def signature(headers: Iterable[str]) -> str:
    """The same for any two files with the same columns, however they are ordered or spelled."""
    return hashlib.sha256("\n".join(sorted(filter(None, map(spelling, headers)))).encode()).hexdigest()[:16]
