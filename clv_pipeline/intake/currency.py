"""Currency signs and codes, so that two currencies are never added together."""

import unicodedata

CODES = (
    "AED ARS AUD BDT BGN BHD BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR ISK JPY KES KRW "
    "KWD MAD MXN MYR NGN NOK NZD PEN PHP PKR PLN QAR RON RSD RUB SAR SEK SGD THB TRY TWD UAH USD VND ZAR"
)
# What each sign can stand for.
SIGNS = {
    "$": "USD CAD AUD NZD SGD HKD MXN ARS CLP COP TWD",
    "¥": "JPY CNY",
    "KR": "SEK NOK DKK ISK",
    "RS": "INR PKR",
    "€": "EUR",
    "£": "GBP",
    "₹": "INR",
    "₩": "KRW",
    "₽": "RUB",
    "₺": "TRY",
    "₪": "ILS",
    "ZŁ": "PLN",
    "KČ": "CZK",
    "FR": "CHF",
    "FT": "HUF",
    "US$": "USD",
    "R$": "BRL",
    "A$": "AUD",
    "AU$": "AUD",
    "C$": "CAD",
    "CA$": "CAD",
    "NZ$": "NZD",
    "HK$": "HKD",
    "EURO": "EUR",
}
_MARKS = {*SIGNS, *CODES.split()}
# Matches upper-case text. Longer words come first, so that KRW is not taken for KR.
PATTERN = "EURO|" + CODES.replace(" ", "|") + r"|[A-Z]{0,2}\p{Sc}|(?:KR|RS|FR|FT|ZŁ|KČ)\.?"


def canonical(mark: str) -> str:
    """The ISO code if the mark leaves no doubt, else the sign itself."""
    mark = unicodedata.normalize("NFKC", mark).strip().upper().rstrip(".")
    codes = SIGNS.get(mark, mark).split()
    return codes[0] if len(codes) == 1 else mark


def is_currency(word: str) -> bool:
    return word.upper() in _MARKS


def same_currency(first: str, second: str) -> bool:
    """Whether two canonical marks can mean the same money, as `$` and `USD` can."""
    return bool({first, *SIGNS.get(first, "").split()} & {second, *SIGNS.get(second, "").split()})
