"""We see the pixels that Pillow sees, in the files that it writes."""

import subprocess

import numpy as np
import pytest
from PIL import Image, ImageOps

KINDS = [
    *[("png", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")],
    ("png", "P", {"bits": 4, "transparency": 0}),
    *[("bmp", mode, {}) for mode in ("1", "L", "P", "RGB", "RGBA")],
    *[("tif", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "I;16", "I;16B")],
    ("tif", "RGB", {"compression": "tiff_lzw", "strip_size": 1000}),
    ("tif", "RGB", {"big_tiff": True}),
    ("webp", "RGB", {}),
    ("webp", "RGBA", {"lossless": True, "exact": True}),
    *[("jpg", mode, {}) for mode in ("L", "RGB", "CMYK")],
    ("jpg", "RGB", {"progressive": True, "subsampling": "4:2:2"}),
    *[(kind, "RGB", {"orientation": turn}) for kind in ("png", "webp", "tif") for turn in (3, 6)],
    ("tif", "P", {"orientation": 3}),
    *[("jpg", "RGB", {"orientation": turn}) for turn in range(2, 9)],
]


def picture(mode):
    y, x = np.mgrid[:45, :70]
    if mode.startswith("I;16"):
        return Image.fromarray((x * 700 + y * 301).astype(">u2" if mode[-1] == "B" else "<u2"))
    rgba = Image.fromarray(np.dstack([x * 3, y * 5, 255 - x - y, 30 + x * 3]).astype(np.uint8))
    return rgba.convert(mode) if "A" in mode else rgba.convert("RGB").convert(mode)


def pixels(image):
    return np.asarray(image if image.mode.startswith("I;16") else image.convert("RGB"), dtype=int)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Padding to 70x70 scales nothing, but has every image decoded and written again."""
    folder = tmp_path_factory.mktemp("images")
    for part in ("images", "labels"):
        (folder / "in" / part).mkdir(parents=True)
    for i, (extension, mode, options) in enumerate(KINDS):
        if "orientation" in options:
            options = {"exif": Image.Exif()}
            options["exif"][0x0112] = KINDS[i][2]["orientation"]
        picture(mode).save(folder / f"in/images/{i}.{extension}", **options)
        (folder / f"in/labels/{i}.txt").write_text("thing 0 0 0 1 1 40 40 0 0 0 0 0 0 0\n")
    subprocess.run(
        ["dsprep", "resize", "in", "-o", "out", "--size", "70x70", "--fit", "pad"],
        cwd=folder,
        check=True,
    )
    return folder


@pytest.mark.filterwarnings("ignore:Palette images with Transparency")
@pytest.mark.parametrize("i", range(len(KINDS)), ids=map(str, KINDS))
def test_pixels_agree(folder, i):
    [source] = folder.glob(f"in/images/{i}.*")
    [result] = folder.glob(f"out/images/{i}.*")
    expected = pixels(ImageOps.exif_transpose(Image.open(source)))
    ours = Image.open(result)
    assert ours.getexif().get(0x0112, 1) == 1
    difference = np.abs(pixels(ours)[: expected.shape[0], : expected.shape[1]] - expected)
    if source.suffix == ".jpg":
        assert difference.mean() < 3
    else:
        assert difference.max() == 0
