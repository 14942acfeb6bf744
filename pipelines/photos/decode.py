"""From a photo's bytes to the upright RGB picture that a shopper sees."""

from contextlib import suppress
from io import BytesIO

import numpy as np
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from pipelines.errors import PhotoError

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "GIF", "TIFF", "BMP")
MAX_BYTES = 100_000_000
MAX_PIXELS = 80_000_000
# No model looks at more detail than this, and JPEG decodes much faster at a reduced size.
WORKING_SIDE = 1024


def too_many_bytes() -> PhotoError:
    return PhotoError("too_large", f"more than {MAX_BYTES:,} bytes")


def decode(data: bytes) -> Image.Image:
    """Decode the whole photo, or raise `PhotoError`: half a JPEG is not a photo."""
    try:
        image: Image.Image = Image.open(BytesIO(data), formats=FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        image.draft(None, (WORKING_SIDE, WORKING_SIDE))
        return _on_white(ImageOps.exif_transpose(image))
    except UnidentifiedImageError:
        raise PhotoError("not_a_photo", f"the content is none of {', '.join(FORMATS)}") from None
    except Image.DecompressionBombError:
        raise PhotoError("too_large", f"more than {MAX_PIXELS:,} pixels") from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise PhotoError("damaged", str(error)) from None


def _on_white(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):
        # Pillow clips 16-bit grey to white instead of scaling it.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        # Without its profile, ink comes out far too bright. A broken profile is no reason to lose the photo.
        with suppress(ImageCms.PyCMSError):
            image = (
                ImageCms.profileToProfile(image, BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB")
                or image
            )
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
