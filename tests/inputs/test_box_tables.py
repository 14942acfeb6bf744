import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import write_feed

from pinstripe import PinstripeError
from pipelines.learning.box_table import photos_named, read_box_table

HEADER = "product_id,position,x0,y0,x1,y1\n"
RECORDS = [
    {"product_id": "007", "position": 0, "x0": 0.1, "y0": 0.2, "x1": 0.5, "y1": 1.0},
    {"product_id": "007", "position": 1, "x0": None, "y0": None, "x1": None, "y1": None},
]
WRITERS = {
    "clean.csv": lambda path: write_feed(path, RECORDS),
    "excel.csv": lambda path: path.write_bytes(
        "\ufeffProduct ID;Position;X0;Y0;X1;Y1\r\n\r\n007;0.0;0,1;0,2;0,5;1,02\r\n007;1;;;;\r\n;;;;;\r\n".encode()
    ),
    "t.parquet": lambda path: pq.write_table(pa.Table.from_pylist(RECORDS), path),
    "t.jsonl": lambda path: path.write_text("\n\n".join(map(json.dumps, RECORDS)), "utf-8-sig"),
    "t.json": lambda path: path.write_text(json.dumps({"007": [[0.1, 0.2, 0.5, 1], None]})),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_form_gives_the_same_rows(name, tmp_path):
    WRITERS[name](tmp_path / name)
    assert [(row.photo, row.box) for row in read_box_table(tmp_path / name)] == [
        ({"product_id": "007", "position": "0"}, (0.1, 0.2, 0.5, 1)),
        ({"product_id": "007", "position": "1"}, None),
    ]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("t.csv", HEADER + "1,0,40,60,300,400", "line 2: a box is in fractions"),
        ("t.csv", HEADER + "1,0,0.5,0.5,0.2,0.3", "far corner"),
        ("t.csv", HEADER + "1,0,0.1,0.1,nan,0.3", "in fractions"),
        ("t.csv", HEADER + "1,0,0.1,,0.2,0.3", "y0 is '', not a number"),
        ("t.csv", HEADER + "1,,0,0,1,1", "name the photo"),
        ("t.csv", HEADER + "1,0,0,1,0,2,0,5,0,9", "this row has 10"),
        ("t.csv", HEADER, "has no rows"),
        ("t.csv", "id,left,top", "no header row with the columns x0"),
        ("t.csv", "source,is_main,x0,y0,x1,y1\na.jpg,maybe,0,0,1,1", "not true or false"),
        ("t.jsonl", '{"source": "a.jpg", "box": [0, 0, 1, 1]}', "the columns x0"),
        ("t.json", "[1]", "not a table of boxes"),
        ("t.parquet", "x0", "not a table of boxes"),
    ],
)
def test_a_mistake_is_named(name, text, cause, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(PinstripeError, match=cause):
        read_box_table(tmp_path / name)


def test_an_exported_table_finds_its_photo_after_the_gallery_is_reordered(tmp_path):
    table = [{"product_id": "'-5", "position": 0, "photo_hash": "b", "x0": 0, "y0": 0, "x1": 1, "y1": 1}]
    images = [{"product_id": "-5", "position": position, "photo_hash": name} for position, name in enumerate("ab")]
    ((_, named),) = photos_named(read_box_table(write_feed(tmp_path / "t.csv", table)), images)
    assert named == images[1:]
