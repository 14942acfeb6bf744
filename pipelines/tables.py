"""The tables that users read. docs/tables.md explains each column."""

import pyarrow as pa

_TEXTS = pa.list_(pa.string())
_PRODUCT = {"merchant": pa.string(), "product_id": pa.string()}
_PRODUCTS = pa.list_(pa.struct(_PRODUCT))
_PHOTO = {**_PRODUCT, "position": pa.int32(), "photo_hash": pa.string()}

CORNERS = ("x0", "y0", "x1", "y1")
# A spreadsheet runs text that starts so.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_BOX = dict.fromkeys(CORNERS, pa.float64())

MERCHANT_TABLES = {
    "products": pa.schema(
        {
            **_PRODUCT,
            "title": pa.string(),
            "description": pa.string(),
            "categories": _TEXTS,
            "tags": _TEXTS,
            "price": pa.float64(),
            "currency": pa.string(),
            "variant_ids": _TEXTS,
        }
    ),
    "feed_problems": pa.schema(
        {**_PRODUCT, "feed": pa.string(), "line": pa.int32(), "status": pa.string(), "error": pa.string()}
    ),
    "images": pa.schema(
        {**_PHOTO, "source": pa.string(), "variant_ids": _TEXTS, "status": pa.string(), "error": pa.string()}
    ),
    "boxes": pa.schema(
        {
            **_PHOTO,
            **_BOX,
            "label": pa.string(),
            "score": pa.float64(),
            "main_score": pa.float64(),
            "is_main": pa.bool_(),
        }
    ),
    "main_products": pa.schema(
        {**_PRODUCT, "confidence": pa.float64(), "photos": pa.int32(), "photos_with_product": pa.int32()}
    ),
}

CATALOG_TABLES = {
    "candidates": pa.schema(
        {
            "candidate_id": pa.string(),
            "rank": pa.int32(),
            "suggested_name": pa.string(),
            "suggested_threshold": pa.float64(),
            "novelty": pa.float64(),
            "closest_label": pa.string(),
            "members": pa.int32(),
            "space_id": pa.string(),
            "alternative_names": _TEXTS,
            "extractor": pa.string(),
            "crowd_baskets": pa.int32(),
            "crowd_support": pa.float64(),
        }
    ),
    "candidate_patches": pa.schema(
        {
            "candidate_id": pa.string(),
            **_PRODUCT,
            "photo_hash": pa.string(),
            **_BOX,
            **{f"crop_{corner}": pa.float64() for corner in CORNERS},
        }
    ),
    "candidate_matches": pa.schema(
        {
            "candidate_id": pa.string(),
            **_PRODUCT,
            "photo_hash": pa.string(),
            "distance": pa.float64(),
            "coverage": pa.float64(),
            "is_member": pa.bool_(),
        }
    ),
    "rules": pa.schema(
        {
            "antecedent": _PRODUCTS,
            "consequent": _PRODUCTS,
            "count": pa.int32(),
            "support": pa.float64(),
            "confidence": pa.float64(),
            "lift": pa.float64(),
            "candidate_ids": _TEXTS,
        }
    ),
    "attribute_matches": pa.schema(
        {
            "attribute_id": pa.string(),
            **_PRODUCT,
            "photo_hash": pa.string(),
            "definition_id": pa.string(),
            "distance": pa.float64(),
            "coverage": pa.float64(),
        }
    ),
}

# These live in the database, and a release has a copy.
ACCEPTED_TABLES = {
    "attributes": pa.schema(
        {
            **dict.fromkeys(("attribute_id", "name", "column_name"), pa.string()),
            "quality": pa.int32(),
            "threshold": pa.float64(),
            **dict.fromkeys(("allowed", "barred"), _TEXTS),
            **dict.fromkeys(("space_id", "definition_id", "candidate_id", "author"), pa.string()),
            "created_at": pa.timestamp("us"),
        }
    ),
    "product_attributes": pa.schema(
        {
            "attribute_id": pa.string(),
            **_PRODUCT,
            "distance": pa.float64(),
            "coverage": pa.float64(),
            "photo_hashes": _TEXTS,
            "confirmed_by": pa.string(),
            "confirmed_at": pa.timestamp("us"),
        }
    ),
}

TABLES = MERCHANT_TABLES | CATALOG_TABLES
