import json

import numpy as np
from PIL import Image

import formwatch

PIXELS = np.random.default_rng(0).integers(0, 256, (70, 90), np.uint8)


def test_each_file_gets_the_signature_of_its_own_grey_values(cli, tmp_path):
    deep = PIXELS.astype(np.uint16) * 64
    Image.fromarray(PIXELS).save(tmp_path / "1.png")
    Image.fromarray(PIXELS).convert("RGB").save(tmp_path / "2.BMP")
    Image.fromarray(deep).save(tmp_path / "10.tif")
    result = cli("signature", tmp_path, "--levels", 3, "--format", "json")
    assert result.returncode == 0
    assert json.loads(result.stdout) == [
        {"file": str(tmp_path / name), "signature": formwatch.signature(pixels, levels=3).tolist()}
        for name, pixels in [("1.png", PIXELS), ("2.BMP", PIXELS), ("10.tif", deep)]
    ]


def test_a_picture_too_small_fails_alone(cli, tmp_path):
    Image.fromarray(PIXELS[:9, :20]).save(tmp_path / "a.png")
    Image.fromarray(PIXELS).save(tmp_path / "b.png")
    result = cli("signature", tmp_path, "--format", "json")
    small, large = json.loads(result.stdout)
    assert (result.returncode, "signature" in small, len(large["signature"])) == (1, False, 16)
    assert "a.png: 20×9 pixels are too few for 5 levels" in result.stderr


def test_an_unknown_wavelet_is_wrong_usage(cli, tmp_path):
    result = cli("signature", tmp_path, "--wavelet", "morl")
    assert (result.returncode, result.stdout) == (2, "")
    assert "'morl' is not one of haar" in result.stderr
