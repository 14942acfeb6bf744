"""What a feed's cells mean: text, prices and lists of photos."""

import html
import re

_ENTITY = re.compile(r"&#?\w+;")
_CURRENCY_OF_SYMBOL = {"€": "EUR", "£": "GBP", "₺": "TRY", "₽": "RUB", "₹": "INR", "zł": "PLN", "Kč": "CZK"}
_THOUSANDTHS_CURRENCIES = {"BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND"}
_PRICE = re.compile(r"(?P<before>[^\d.,(-]*)(?P<number>\d(?:[\d.,'’\s]*\d)?|\.\d+)(?P<after>[^\d-]*)")
_AMOUNT = re.compile(r"(?P<whole>\d*|\d{1,3}(?P<group>[.,])(?:\d{2,3}(?P=group))*\d{3})(?:[.,](?P<fraction>\d+))?")
_LINK_START = r"(?:https?:)?//"


def clean_text(cell: str) -> str:
    # Only whole entities: `html.unescape` alone turns "R&D&copy" or "salt&notes" into symbols.
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), cell)
    return text.replace("\0", "").replace("\r\n", "\n").replace("\xa0", " ").strip()


def split_list(cell: str) -> list[str]:
    return [part.strip() for part in cell.split(",") if part.strip()]


def split_categories(cell: str) -> list[str]:
    """Commas separate whole paths, as in "A > B, A > C", but not in "A > Bags, Wallets & Cases > Totes"."""
    if re.search(r",(?! )", cell) or len({part.partition(">")[0].strip() for part in split_list(cell)}) == 1:
        return split_list(cell)
    return [cell]


def split_photos(cell: str) -> list[str]:
    """The links or paths in a cell. A comma inside a link, as image servers' options have, does not split it."""
    photos: list[str] = []
    for part in re.split(rf"\s*[,;|\s]\s*(?={_LINK_START})|\s*\n\s*", cell.strip(", "), flags=re.IGNORECASE):
        if re.match(_LINK_START, part, flags=re.IGNORECASE):
            photos += re.split(
                r",\s+|(?:(?<=\.jpg)|(?<=\.jpeg)|(?<=\.png)|(?<=\.webp)),(?=[^,]*\.\w{3,4}(?:,|$))", part
            )
        else:
            photos += split_list(part)
    return [photo for photo in photos if photo]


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
