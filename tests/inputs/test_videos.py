import io

import av
import pytest
from PIL import Image
from support import photo_bytes, rows, video_bytes, write_feed

import pinstripe
from pipelines.errors import PhotoError
from pipelines.photos.decode import decode
from pipelines.photos.video import sample_frames

FADE = [Image.new("RGB", (64, 48), (4 * step,) * 3) for step in range(60)]


def greys(frames):
    return [decode(frame).getpixel((9, 9))[0] for frame in frames]


@pytest.mark.parametrize(("container", "codec"), [("mp4", "h264"), ("mov", "mpeg4"), ("webm", "libvpx")])
def test_frames_are_spread_over_the_video(container, codec):
    assert greys(sample_frames(video_bytes(FADE, container, codec), 3)) == pytest.approx([40, 120, 200], abs=5)


def test_a_short_video_gives_the_frames_that_it_has():
    assert len(sample_frames(video_bytes(FADE[:2]), 5)) == 2


def test_a_video_filmed_sideways_is_turned_upright():
    frame = Image.new("RGB", (64, 48))
    frame.paste("white", (0, 0, 32, 48))
    (upright,) = map(decode, sample_frames(video_bytes([frame] * 3, rotation=-90), 1))
    assert upright.size == (48, 64)
    assert upright.getpixel((24, 8))[0] > 200 > 50 > upright.getpixel((24, 56))[0]


def test_a_playlist_opens_nothing_that_it_names(server, tmp_path):
    (tmp_path / "own.mp4").write_bytes(video_bytes(FADE))
    stream = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{server.url}/part.ts\n#EXT-X-ENDLIST\n"
    for playlist in (stream, f"ffconcat version 1.0\nfile '{tmp_path / 'own.mp4'}'\n"):
        with pytest.raises(PhotoError, match="not_a_photo"):
            sample_frames(playlist.encode(), 3)
    assert not server.requests


def test_sound_alone_and_half_a_video_are_refused():
    file = io.BytesIO()
    with av.open(file, "w", "mp4") as container:
        stream, silence = container.add_stream("aac", 8000), av.AudioFrame("fltp", "mono", 8000)
        silence.sample_rate = 8000
        silence.planes[0].update(bytes(silence.planes[0].buffer_size))
        container.mux([*stream.encode(silence), *stream.encode()])
    for content in (file.getvalue(), video_bytes(FADE)[:900]):
        with pytest.raises(PhotoError):
            sample_frames(content, 3)


def test_frames_follow_the_photos_and_are_fetched_once(server, tmp_path):
    server.answers = {"/clip": [(200, {}, video_bytes(FADE))], "/red": [(200, {}, photo_bytes())]}
    server.answers["/watch"] = [(200, {}, b"<html>")]
    (tmp_path / "blue.jpg").write_bytes(photo_bytes("blue"))
    variants = [
        {"id": "a", "item_group_id": "1", "image_link": f"{server.url}/red", "video_link": f"{server.url}/clip"},
        {"id": "b", "item_group_id": "1", "image_link": "blue.jpg", "video_link": f"{server.url}/watch"},
    ]
    feed = write_feed(tmp_path / "feed.csv", variants)

    def fetched(**settings):
        config = {"fetch": {"allow_hosts": ["127.0.0.1"]} | settings}
        pinstripe.run(feed, workspace=tmp_path / "workspace", until="fetch", config=config)
        images = rows("images", tmp_path / "workspace")
        assert [image["position"] for image in images] == list(range(len(images)))
        return [(image["source"].rpartition("/")[2], image["status"]) for image in images]

    expected = [("red", "ok"), ("blue.jpg", "ok"), *[("clip", "ok")] * 3, ("watch", "not_a_photo")]
    assert fetched() == fetched() == expected
    assert fetched(video_frames=5).count(("clip", "ok")) == 5
    assert (server.requests["/clip"], server.requests["/red"]) == (2, 1)
    assert pinstripe.inspect(feed).images == 2
