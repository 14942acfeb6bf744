"""The review app, in Chromium."""

import json
import os
import re

import pytest
import urllib3
from playwright.sync_api import expect
from support import ROOT, cli, database_of, query, read_feed, review_app, rows, write_feed

import pinstripe

NAME = '=<i>pruhované</i> "縞"; --'
TITLE = "<img src=x onerror=alert(1)> T-shirt"


def drag(page, target, start, end):
    expect(target).to_have_class(re.compile("loaded"))
    box = target.bounding_box()
    for (x, y), button in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
        button()


def said(page, text):
    expect(page.locator("#toast")).to_contain_text(text)


def card(page, word):
    return page.locator(".card").filter(has=page.locator("h2", has_text=word)).first


def test_the_whole_journey(demo_copy, page, tmp_path):
    database, feed = database_of(demo_copy), demo_copy / "demo-catalog" / "feed.csv"
    truth = json.loads((feed.parent / "truth-attributes.json").read_text())
    with review_app(demo_copy) as address:
        page.goto(address)
        expect(page.locator("h1")).to_have_text(f"{len(rows('candidates', demo_copy))} candidates")
        page.get_by_label("Reviewing as").fill("Žofie")
        page.locator("h1").click()
        page.keyboard.press("r")
        said(page, "Rejected")
        expect(page.locator("main")).to_have_attribute("aria-busy", "false")
        page.keyboard.press("u")
        said(page, "Undid")
        card(page, "check").get_by_role("button", name="Reject").click(modifiers=["Shift"])
        page.locator("dialog input").fill("We have it")
        page.keyboard.press("Enter")
        said(page, "We have it")
        assert query(database, "SELECT author, reason FROM candidate_decisions") == [("Žofie", "We have it")]

        card(page, "stripe").locator("h2 a").click()
        page.locator(".pick").nth(7).click()
        page.get_by_role("button", name="Exclude only").nth(6).click()
        expect(page.locator(".total")).to_have_text("7 products")
        page.get_by_label("Name", exact=True).fill(NAME)
        page.keyboard.press("Enter")
        said(page, f"Accepted “{NAME}”: 7 products")
        column = '"' + NAME.replace('"', '""') + '"'
        held = f"SELECT product_id FROM product_attribute_matrix WHERE {column} IS NOT NULL ORDER BY {column}"
        striped = [product for (product,) in query(database, held)]
        assert [truth[product] for product in striped] == [["striped"]] * 7

        card_of_floral = next(row for row in rows("candidates", demo_copy) if "floral" in row["suggested_name"])
        page.goto(f"{address}#editor?candidate={card_of_floral['candidate_id']}")
        expect(page.get_by_label("Name", exact=True)).to_have_value(card_of_floral["suggested_name"])
        page.get_by_label("Name", exact=True).fill("floral")
        page.get_by_role("button", name="Accept").click()
        said(page, "Accepted “floral”")
        example = re.search(r"around \$100.*?```sql\n(.*?)```", (ROOT / "docs" / "sql.md").read_text(), re.DOTALL)[1]
        dresses = query(database, example.replace("80 AND 120", "0 AND 120"))
        assert dresses
        assert all(truth[product] == ["floral"] and "Dress" in title for product, title, _ in dresses)

        listed = read_feed(feed)
        new = next(row for row in listed if row["id"] == striped[0]) | {
            "id": "new",
            "title": TITLE,
            "additional_image_link": "",
        }
        best = rows("product_attributes", demo_copy)
        photo = next(row["photo_hashes"][0] for row in best if row["product_id"] == striped[0])
        new["image_link"] = next(row["source"] for row in rows("images", demo_copy) if row["photo_hash"] == photo)
        new["title"] = TITLE.replace("T-shirt", new["product_type"].split()[-1])
        page.get_by_role("link", name="Main products").click()
        gallery = page.locator(".gallery").first
        drag(page, gallery.locator(".frame").first, (0.2, 0.25), (0.7, 0.75))
        gallery.get_by_role("button", name="Save boxes").click()
        said(page, "Set the main boxes")
        (correction,) = database.rows("box_corrections")

        cli("run", write_feed(feed, [*listed, new]), "--merchant", "demo", "--workspace", demo_copy)
        (box,) = (
            [row[corner] for corner in ("x0", "y0", "x1", "y1")]
            for row in rows("boxes", demo_copy)
            if row["is_main"] and all(row[key] == correction[key] for key in ("product_id", "photo_hash"))
        )
        assert box == pytest.approx([0.2, 0.25, 0.7, 0.75], abs=0.01)
        assert ("new",) not in query(database, held)
        page.get_by_role("link", name="New products").click()
        expect(page.locator("h1")).to_contain_text(NAME)
        expect(page.get_by_role("checkbox", name=new["title"])).to_be_checked()
        page.locator("h1").click()
        page.keyboard.press("Enter")
        said(page, "Confirmed")
        assert ("new",) in query(database, held)

        page.goto(f"{address}#product?merchant=demo&product_id=new")
        expect(page.locator("h1")).to_have_text(new["title"])
        expect(page.locator(".chip").first).to_contain_text(NAME)
        page.get_by_role("link", name="Runs").click()
        expect(page.locator("details").first).to_contain_text("61 products")
        page.get_by_role("link", name="History").click()
        expect(page.locator("tr").nth(1)).to_contain_text("Žofie")
    pinstripe.export("attributes", tmp_path / "attributes.csv", workspace=demo_copy)
    assert {row["name"] for row in read_feed(tmp_path / "attributes.csv")} == {f"'{NAME}", "floral"}


def test_drawing_marking_renaming_and_deleting(demo_copy, page):
    truth = json.loads((demo_copy / "demo-catalog" / "truth-attributes.json").read_text())
    database, dotted = database_of(demo_copy), [product for product in truth if truth[product] == ["dotted"]]
    with review_app(demo_copy) as address:
        page.goto(f"{address}#editor?search={dotted[0]}")
        page.locator(".results .tile").first.click()
        drag(page, page.locator(".canvas .frame"), (0.43, 0.43), (0.57, 0.57))
        expect(page.locator(".total")).to_have_text("7 products")
        captions = page.locator(".ranked a")

        def order():
            return [link.rpartition("=")[2] for link in captions.evaluate_all("links => links.map(a => a.href)")]

        first = order()
        assert len(set(first[:7]) & set(dotted)) >= 5
        page.get_by_role("button", name="Wrong").nth(20).click()
        expect(page.locator(".out")).to_have_count(1)
        assert order().index(first[20]) > 20
        page.keyboard.press("u")
        expect(page.locator(".out")).to_have_count(0)
        assert order() == first

        page.get_by_label("Allow only").select_option("Clothing > Skirt")
        expect(captions).to_have_count(12)
        page.locator(".pick").nth(1).click()
        page.get_by_role("button", name="Accept").click()
        said(page, "Give the attribute a name")
        page.get_by_label("Name", exact=True).fill("spots")
        page.get_by_label("Quality").select_option("8")
        page.get_by_role("button", name="Accept").click()
        page.get_by_role("button", name="Rename").click()
        page.locator("dialog input").fill("dots")
        page.keyboard.press("Enter")
        said(page, "Renamed")
        assert query(database, "SELECT name, quality, allowed FROM attributes") == [("dots", 8, '["Clothing > Skirt"]')]
        before = database.rows("product_attributes")
        page.get_by_role("button", name="Delete").click()
        expect(page.locator("h1")).to_have_text("0 attributes")
        page.get_by_role("button", name="Undo").click()
        expect(page.locator("h1")).to_have_text("1 attribute")
        assert database.rows("product_attributes") == before


def test_another_sites_page_can_neither_read_nor_change(demo_copy, page, server):
    candidate, photo = rows("candidates", demo_copy)[0]["candidate_id"], rows("images", demo_copy)[0]["photo_hash"]
    server.answers["/"] = [(200, {"Content-Type": "text/html"}, b"<p>Another site")]
    attempts = """async ([read, write, photo]) => (await Promise.allSettled([
        fetch(read).then((answer) => answer.json()),
        fetch(write, {method: "POST", headers: {"Content-Type": "application/json", "X-Reviewer": "x"}, body: "{}"}),
        fetch(write, {method: "POST", mode: "no-cors", body: "{}"}),
        Object.assign(new Image(), {src: photo}).decode(),
    ])).map((each) => each.status)"""
    with review_app(demo_copy) as address:
        assert address.startswith("http://127.0.0.1:")
        page.goto(server.url)
        addresses = [address + each for each in ("api/queue", f"api/candidates/{candidate}/reject", f"photos/{photo}")]
        assert page.evaluate(attempts, addresses) == ["rejected"] * 4
        assert [urllib3.request("GET", each).status for each in addresses[::2]] == [200, 200]
        assert urllib3.request("GET", addresses[0], headers={"Host": "rebound.example"}).status == 403
        assert urllib3.request("POST", addresses[1], json={}).status == 403
    assert database_of(demo_copy).rows("review_log") == []


def test_another_address_needs_a_token(demo, page):
    refused = cli("review", "--workspace", demo.workspace, "--host", "0.0.0.0", succeeds=False)
    assert "PINSTRIPE_REVIEW_TOKEN" in refused.stderr
    token = "0123456789abcdef"
    with review_app(demo.workspace, env=os.environ | {"PINSTRIPE_REVIEW_TOKEN": token}) as address:
        assert [page.goto(f"{address}{each}").status for each in ("", "api/queue", "?token=wrong")] == [401] * 3
        page.goto(f"{address}?token={token}")
        expect(page.locator("h1")).to_contain_text("candidates")
        assert token not in page.url
