"""What the open-vocabulary detector looks for. Settings can add to it."""

# The label of the box that every detected photo has.
WHOLE_PHOTO = "whole photo"

_GROUPS = {
    "clothes": "t-shirt, shirt, blouse, top, tank top, sweater, hoodie, cardigan, jacket, blazer, coat, vest, "
    "dress, jumpsuit, suit, pants, jeans, leggings, shorts, skirt, pajamas",
    "underwear and swimwear": "bra, sports bra, underpants, bodysuit, swimsuit, bikini, socks, tights",
    "shoes": "shoes, sneakers, boots, sandals, high heels",
    "bags": "handbag, backpack, duffel bag, clutch bag, wallet",
    "jewellery": "necklace, earrings, ring, bracelet, watch",
    "accessories": "hat, cap, scarf, belt, gloves, necktie, sunglasses, headband, hair clip",
}

FASHION_VOCABULARY = tuple(term for terms in _GROUPS.values() for term in terms.split(", "))
