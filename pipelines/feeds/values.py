"""What a feed's cells mean: text, prices and lists of photos."""

import ast
import html
import re
from contextlib import suppress

_ENTITY = re.compile(r"&#?\w+;")
_CURRENCY_OF_SYMBOL = {"€": "EUR", "£": "GBP", "₺": "TRY", "₽": "RUB", "₹": "INR", "zł": "PLN", "Kč": "CZK"}
_THOUSANDTHS_CURRENCIES = {"BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND"}
_PRICE = re.compile(r"(?P<before>[^\d.,(-]*)(?P<number>\d(?:[\d.,'’\s]*\d)?|\.\d+)(?P<after>[^\d-]*)")
_AMOUNT = re.compile(r"(?P<whole>\d*|\d{1,3}(?P<group>[.,])(?:\d{2,3}(?P=group))*\d{3})(?:[.,](?P<fraction>\d+))?")
NEEDS_CLEANING = r"&#?\w+;|[\x00-\x08\x0b-\x1f\xa0]"
_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f]")
_LINK_START = r"(?:https?:)?//"


def clean_text(cell: str) -> str:
    # Only whole entities: `html.unescape` alone turns "R&D&copy" or "salt&notes" into symbols.
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), cell)
    return _CONTROL.sub("", text).replace("\r\n", "\n").replace("\xa0", " ").strip()


def split_list(cell: str, separator: str = ",") -> list[str]:
    """A backslash escapes the separator. A list that was written out as JSON or by Python is read as one."""
    if re.fullmatch(r"\[\s*([\"'].*[\"']\s*)?\]", cell, re.DOTALL):
        with suppress(ValueError, SyntaxError):
            return [str(each).strip() for each in ast.literal_eval(cell.replace("\\/", "/"))]
    parts = re.split(rf"(?<!\\){re.escape(separator)}", cell)
    return [part.strip().replace(f"\\{separator}", separator) for part in parts if part.strip()]


def split_tags(cell: str, separator: str | None = None) -> list[str]:
    return split_list(cell, separator or ("|" if "|" in cell and "," not in cell else ","))


def split_categories(cell: str, separator: str | None = None, levels: str = ">") -> list[str]:
    """With no `separator`, commas part whole paths, as in "A > B, A > C", but not in "A > Bags, Cases > Totes"."""
    is_list = re.search(r",(?! )|^\[", cell) or len({part.partition(">")[0].strip() for part in split_list(cell)}) == 1
    paths = split_list(cell, separator or ",") if separator or is_list else [cell]
    return paths if levels == ">" else [" > ".join(split_list(path, levels)) for path in paths]


def split_photos(cell: str, separator: str | None = None) -> list[str]:
    """The links or paths in a cell. A comma inside a link, as image servers' options have, does not split it."""
    if cell.startswith("[") or separator == ";":
        return split_list(cell, separator or ",")
    photos: list[str] = []
    for part in re.split(rf"\s*[,;|\s]\s*(?={_LINK_START})|\s*\n\s*", cell.strip(", "), flags=re.IGNORECASE):
        if re.match(_LINK_START, part, flags=re.IGNORECASE):
            photos += re.split(
                r",\s+|(?:(?<=\.jpg)|(?<=\.jpeg)|(?<=\.png)|(?<=\.webp)),(?=[^,]*\.\w{3,4}(?:,|$))", part
            )
        else:
            photos += [each for some in split_list(part) for each in re.split(r"\s*[;|]\s*", some)]
    return [photo.replace("\\,", ",") for photo in photos if photo]


def parse_price(cell: str, currency: str = "") -> tuple[float, str | None]:
    """The amount and currency of "49.00 USD", "€ 1.299,00" and the like. Raises ValueError where it would guess."""
    price = _PRICE.fullmatch(cell)
    amount = price and _AMOUNT.fullmatch(re.sub(r"['’\s]", "", price["number"]))
    if not price or not amount:
        raise ValueError(f"{cell!r} is not a price")
    unit = f"{price['before']} {price['after']} {currency}"
    code = re.search(r"\b[A-Za-z]{3}\b", unit)
    named = code[0].upper() if code else next((c for sign, c in _CURRENCY_OF_SYMBOL.items() if sign in unit), None)

    whole, fraction = re.sub(r"[.,]", "", amount["whole"]), amount["fraction"] or ""
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", amount[0]) and named not in _THOUSANDTHS_CURRENCIES:
        raise ValueError(f"{cell!r} could be in units or thousands: write it with two decimals")
    return float(f"0{whole}.{fraction}"), named
