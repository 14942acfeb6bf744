import pytest

from pinstripe import PinstripeError
from pipelines.settings import load_settings


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[detect]\nmax_box = 3", r"detect.max_box is not a setting \(did you mean detect.max_boxes\?\)"),
        ("[detcet]\nsize = 512", "detcet is not a setting"),
        ("[detect]\nsize = 'big'", "detect.size: Input should be a valid integer"),
        ("[detect]\nextra_vocabulary = 'sari'", "detect.extra_vocabulary: Input should be a valid list"),
        ("[rules]\nmin_confidence = 30", "rules.min_confidence: Input should be less than or equal to 1"),
        ("[propose]\nmax_products = 3", "max_products must be above min_products"),
        ("[parse]\nencoding = 'klingon'", "parse.encoding: 'klingon' is not a text encoding"),
        ("[detect\n", "not valid TOML.*line 1"),
    ],
)
def test_a_mistake_names_its_key(tmp_path, text, message):
    (tmp_path / "settings.toml").write_text(text)
    with pytest.raises(PinstripeError, match=message):
        load_settings(tmp_path / "settings.toml")


def test_a_file_saved_on_windows_and_paths_relative_to_it(tmp_path):
    (tmp_path / "settings.toml").write_bytes("\ufeff[fetch]\r\nphoto_folders = ['photos']\r\ntimeout = 5\r\n".encode())
    fetch = load_settings(tmp_path / "settings.toml").fetch
    assert (fetch.photo_folders, fetch.timeout) == ([str(tmp_path / "photos")], 5)
