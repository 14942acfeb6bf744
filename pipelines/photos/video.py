"""Frames from a product's video."""

from io import BytesIO

import av

from pipelines.errors import PhotoError
from pipelines.photos.decode import FORMATS, MAX_PIXELS, WORKING_SIDE

VIDEO_FORMATS = ("MP4", "MOV", "WebM", "MKV")
# A feed is untrusted, and FFmpeg's playlist formats would open whatever files or links they name.
_SELF_CONTAINED = {"format_whitelist": "mov,matroska", "protocol_whitelist": "none", "max_pixels": str(MAX_PIXELS)}


def sample_frames(content: bytes, count: int) -> list[bytes]:
    """Upright JPEG frames from the middles of `count` equal parts, which skips title cards at either end."""
    neither = PhotoError("not_a_photo", f"the content is none of {', '.join(FORMATS + VIDEO_FORMATS)}")
    try:
        container = av.open(BytesIO(content), "r", options=_SELF_CONTAINED, metadata_errors="ignore")
    except (av.FFmpegError, OSError, ValueError):
        raise neither from None
    try:
        with container:
            stream = container.streams.best("video")
            packets = container.demux(stream) if stream else ()
            times = sorted(each.pts for each in packets if each.pts is not None and not each.is_discard)
            # A HEIC photo opens as a video of one frame, which is only one tile of it.
            if not isinstance(stream, av.VideoStream) or len(times) < 2:
                raise neither
            wanted = sorted({times[(2 * part + 1) * len(times) // (2 * count)] for part in range(count)})
            return [_frame_at(container, stream, time) for time in wanted]
    except (av.FFmpegError, OSError, ValueError) as error:
        raise PhotoError("damaged", f"the video cannot be decoded: {error}") from None


def _frame_at(container: av.container.InputContainer, stream: av.VideoStream, time: int) -> bytes:
    container.seek(time, stream=stream)
    for frame in container.decode(stream):
        if frame.pts is not None and frame.pts >= time:
            photo, file = frame.to_image().rotate(frame.rotation, expand=True), BytesIO()
            photo.thumbnail((2 * WORKING_SIDE, 2 * WORKING_SIDE))
            photo.save(file, "JPEG", quality=92)
            return file.getvalue()
    raise PhotoError("damaged", "the video ends early")
