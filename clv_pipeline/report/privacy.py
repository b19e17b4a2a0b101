"""The report gets passed around, so it holds no contact details, even where they serve as customers' ids."""

import re

_ADDRESS = re.compile(r"(?<![\w.+%-])([\w.+%-]{1,2})[\w.+%-]*@(\w)[\w-]*(?:\.[\w-]+)+")
_PHONE = re.compile(r"(?<![\w+])\+\d[\d ()-]{5,}(\d{3})\b")


def masked(text: str) -> str:
    """With only the first letters of each e-mail address, and the last digits of each international number."""
    if "@" in text:
        text = _ADDRESS.sub(r"\1…@\2…", text)
    return _PHONE.sub(r"…\1", text) if "+" in text else text
