"""`votefield segment`, `motion` and `blobs`, on images as cameras and instruments save them."""

import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import polars as pl
import pytest
import tifffile
from PIL import Image

import votefield as vf
from tests.command import refused, run

pytestmark = pytest.mark.usefixtures("in_empty_folder")

HALVES = np.repeat([[0, 1]], 32, axis=0).repeat(24, axis=1)
GREY = (50 + 100 * HALVES).astype(np.uint8)
RGB = np.dstack((GREY, 255 - GREY, GREY // 2))
DEEP = (1000 + 20 * HALVES).astype(np.uint16)  # the halves differ in the low byte only
BANDS = np.stack([DEEP * 0 + 7] * 4 + [DEEP])


def png(values):
    return lambda name: Path(name).write_bytes(imagecodecs.png_encode(values))


def tiff(values, **options):
    return lambda name: tifffile.imwrite(name, values, **options)


def page_by_page(name):
    for page in BANDS[[4, 4, 4]]:
        tifffile.imwrite(name, page, append=True)


@pytest.mark.parametrize(
    ("name", "write", "kind"),
    [
        ("grey.png", png(GREY), "32x48 grey pixels"),
        ("deep.PNG", png(DEEP), "grey"),
        ("deep-colour.png", png(np.dstack([DEEP] * 3)), "RGB"),
        ("veiled.png", png(np.dstack((RGB, GREY))), "RGB"),
        ("bits.png", Image.fromarray(HALVES == 1).save, "grey"),
        ("palette.png", Image.fromarray(RGB).quantize(2).save, "RGB"),
        ("grey.jpeg", Image.fromarray(GREY).save, "grey"),
        ("print.jpg", Image.fromarray(RGB).convert("CMYK").save, "RGB"),
        ("lzw.tif", tiff(DEEP, compression="lzw", byteorder=">"), "grey"),
        ("bits.tif", tiff(HALVES == 1), "grey"),
        ("palette.tif", Image.fromarray(RGB).quantize(2).save, "RGB"),
        ("planes.tif", tiff(np.moveaxis(RGB, 2, 0), photometric="rgb", planarconfig=2), "RGB"),
        ("bands.tif", tiff(BANDS, photometric="minisblack", planarconfig="separate"), "5-band"),
        ("infrared.tif", tiff(np.moveaxis(BANDS[1:], 0, 2), photometric="rgb"), "4-band"),
        ("stains.tif", tiff(BANDS[2:], imagej=True, metadata={"axes": "CYX"}), "3-band"),
        ("stack.tiff", tiff(BANDS[[4] * 3], photometric="minisblack"), "3x32x48 grey voxels"),
        ("appended.tif", page_by_page, "3x32x48 grey voxels"),
        ("array.npy", lambda name: np.save(name, RGB / 255), "RGB"),
    ],
)
def test_every_kind_of_image_is_read_whole(name, write, kind):
    write(name)
    assert kind in run(f"segment {name} -o out.tif --n-regions 2")
    assert (tifffile.imread("out.tif") == HALVES).all()


def test_segment_gives_the_library_s_result():
    image = np.random.default_rng(0).normal(RGB, 12).clip(0, 255).astype(np.uint8)
    png(image)("in.png")
    options = "--spatial-bandwidth 3 2 --range-bandwidth 9 --min-size 2 --color none"
    expected = vf.segment(
        image, spatial_bandwidth=(3, 2), range_bandwidth=9, min_size=2, color=None
    )
    assert expected.n_regions > 256
    run(f"segment in.png -o out.png {options}")
    run(f"segment in.png -o out.npz {options}")
    with Image.open("out.png") as labels, np.load("out.npz") as stored:
        np.testing.assert_array_equal(labels, expected.labels)
        np.testing.assert_array_equal(stored["means"], expected.means)


def test_a_photograph_is_turned_as_viewers_show_it():
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(GREY).save("in.jpg", exif=exif)
    assert "turned upright" in run("segment in.jpg -o out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), HALVES.T)


def test_bands_that_the_file_does_not_declare_are_asked_for():
    tiff(np.moveaxis(BANDS, 0, 2))("in.tif")
    assert "Give --channel-axis" in refused("segment in.tif -o out.npy")
    assert "5-band" in run("segment in.tif -o out.npy --channel-axis -1")
    tiff(BANDS)("in.tif")
    assert "32x48 5-band" in run("segment in.tif -o out.npy --channel-axis 0 --plot out.jpg")


def test_transparent_masked_and_no_data_pixels_are_left_out():
    shown = np.full_like(GREY, 255)
    shown[:4] = 0
    png(np.dstack((GREY, shown)))("clear.png")
    png(GREY)("grey.png")
    png(shown)("mask.png")
    no_data = [(42113, "s", 0, "-9999")]
    tiff(np.where(shown, GREY.astype("f4"), -9999), extratags=no_data)("map.tif")
    for source in ("clear.png", "grey.png --valid mask.png", "map.tif"):
        assert "192 pixels left out" in run(f"segment {source} -o out.tif")
        np.testing.assert_array_equal(tifffile.imread("out.tif"), np.where(shown, HALVES, -1))
    assert "pixels left out have -1" in refused("segment clear.png -o out.png")


def test_an_animation_or_an_empty_picture_is_refused():
    Image.fromarray(GREY).save("in.png", save_all=True, append_images=[Image.fromarray(~GREY)])
    assert "animated" in refused("segment in.png -o out.npy")
    np.save("in.npy", GREY * np.nan)
    assert "every pixel" in refused("segment in.npy -o out.npy")


def test_labels_never_wrap_around():
    np.save("in.npy", np.arange(300 * 300).reshape(300, 300) * 10.0)
    line = "segment in.npy --range-bandwidth 1 --spatial-bandwidth 1.5 --min-size 1 -o "
    assert "these reach 89,999" in refused(line + "out.png")
    assert "must end in" in refused(line + "out.jpg")
    run(line + "out.tif")
    np.testing.assert_array_equal(tifffile.imread("out.tif").ravel(), np.arange(90_000))


@pytest.mark.parametrize("name", ["in.png", "in.jpg", "in.tif", "pages.tif", "in.npy"])
def test_a_file_that_was_cut_short_is_refused(name):
    noise = np.random.default_rng(0).integers(256, size=(64, 64), dtype=np.uint8)
    if name == "in.npy":
        np.save(name, noise)
    else:
        pages = {"append_images": [Image.fromarray(noise)] * 3} if name == "pages.tif" else {}
        Image.fromarray(noise).save(name, save_all=bool(pages), **pages)
    whole = Path(name).read_bytes()
    Path(name).write_bytes(whole[: len(whole) // 2])
    assert f"{name} cannot be read as" in refused(f"segment {name} -o out.npy")


def test_a_huge_image_is_refused_from_its_header():
    whole = bytearray(imagecodecs.png_encode(GREY))
    whole[16:24] = struct.pack(">II", 100_000, 100_000)
    whole[29:33] = struct.pack(">I", zlib.crc32(whole[12:29]))
    Path("in.png").write_bytes(whole)
    assert "10,000,000,000 values; the limit" in refused("segment in.png -o out.npy")


def test_motion_writes_flo_and_npz():
    first = np.random.default_rng(0).integers(256, size=(48, 64), dtype=np.uint8)
    second, valid = np.roll(first, (1, 3), (0, 1)), np.ones(first.shape, np.uint8)
    valid[0, 0] = 0
    for name, values in {"a.png": first, "b.png": second, "valid.png": valid}.items():
        png(values)(name)
    run("motion a.png b.png -o out.flo --valid valid.png --layers layers.tif --plot out.png")
    stored = Path("out.flo").read_bytes()
    assert struct.unpack("<fii", stored[:12]) == (202021.25, 64, 48)
    flow = np.frombuffer(stored[12:], "<f4").reshape(48, 64, 2)
    np.testing.assert_allclose(flow[24, 32], (3, 1), atol=0.05)
    assert (flow[0, 0] > 1e9).all()
    assert tifffile.imread("layers.tif")[0, 0] == -1

    tiff(np.stack((first, second)))("both.tif")
    run("motion both.tif -o out.npz --search 2 5")
    expected = vf.motion(first, second, search=(2, 5))
    with np.load("out.npz") as arrays:
        for name in ("flow", "confidence", "occluded", "layers"):
            np.testing.assert_array_equal(arrays[name], getattr(expected, name))

    png(RGB)("c.png")
    assert "c.png has 32x48 RGB" in refused("motion a.png c.png -o out.flo")
    assert "give two frames" in refused("motion a.png -o out.flo")


def test_the_table_of_blobs_rebuilds_the_image():
    y, x = np.indices((30, 40))
    image = 5 + 9 * np.exp(-((y - 10) ** 2 + (x - 25) ** 2) / 8)
    tiff(np.stack((image * 0, image)), planarconfig="separate")("in.tif")
    assert "Give a --channel below 2" in refused("blobs in.tif -o out.csv")
    run("blobs in.tif -o out.csv --channel 1 --count 1 --sigmas 1 2 4 --plot out.png")
    expected = {"y": 10, "x": 25, "sigma_y": 2, "sigma_x": 2, "weight": 9, "offset": 5}
    assert pl.read_csv("out.csv").to_dicts() == [pytest.approx(expected, rel=1e-3)]


def test_support_blobs_of_a_colour_image_fit_its_luma():
    png(RGB)("in.png")
    assert "luma" in run("blobs in.png -o out.npz --sigma 2 --epsilon 8 --C 2")
    expected = vf.support_blobs(RGB @ [0.2126, 0.7152, 0.0722], 2, 8, C=2)
    with np.load("out.npz") as stored:
        np.testing.assert_allclose(stored["weights"], expected.weights)
    assert "16 blobs" in run("blobs in.png -o out.parquet")
    assert "both --sigma and --epsilon" in refused("blobs in.png -o out.csv --sigma 2")
    assert "Give one" in refused("blobs in.png -o out.csv --sigma 2 --epsilon 1 --count 3")
