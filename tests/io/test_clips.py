"""Each format is written from known frames, and must give those frames back."""

import struct
import tracemalloc
from fractions import Fraction
from pathlib import Path

import av
import cv2
import nibabel
import numpy as np
import pydicom
import pytest
from imagecodecs import jpeg8_encode
from PIL import Image
from pydicom import Dataset, examples, uid
from pydicom.encaps import encapsulate
from pydicom.pixels import apply_color_lut, convert_color_space

from cardio_dl.errors import InputError
from cardio_dl.io import frames as limits
from cardio_dl.io.clips import read_clip

pytestmark = pytest.mark.filterwarnings("ignore:::pydicom", "ignore:::PIL")

_t, _y, _x = np.ogrid[:12, :48, :64]
# A blob that drifts to the right over a ramp: no two frames, rows or columns are alike.
GREY = np.clip(330 * np.exp(-((_x - 12 - 3 * _t) ** 2 + (_y - 15) ** 2) / 90) + 2 * _y - 20, 0, 255)
GREY = GREY.astype(np.uint8)
RGB = (GREY[..., None] * [0.5, 0.8, 1.0]).astype(np.uint8)
LUMA = RGB @ [0.299, 0.587, 0.114]


def assert_close(frames, expected, tolerance):
    assert frames.dtype == np.uint8 and frames.shape == expected.shape
    assert np.abs(frames.astype(float) - expected).mean() <= tolerance


def write_video(path, frames=RGB, codec="mpeg4", pixels="yuv420p", times=None, setup=None, **muxer):
    with av.open(str(path.absolute()), "w", options=muxer) as container:
        stream = container.add_stream(codec, rate=25, bit_rate=4_000_000)
        stream.codec_context.height, stream.codec_context.width = frames.shape[1:3]
        stream.codec_context.pix_fmt = pixels
        if setup:
            setup(stream)
        for index, picture in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            frame.pts, frame.time_base = times[index] if times else index, Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_gif(path):
    first, *rest = map(Image.fromarray, GREY)
    first.save(path, save_all=True, append_images=rest, duration=40, lossless=True)
    return path


def write_dicom(path, frames=GREY, photometric="MONOCHROME2", bits=8, syntax=None, **tags):
    dataset = Dataset()
    dataset.SOPClassUID = uid.UltrasoundMultiFrameImageStorage
    dataset.set_pixel_data(frames, photometric, bits)
    if syntax == uid.JPEGBaseline8Bit:
        pictures = frames[..., ::-1] if frames.ndim == 4 else frames
        dataset.PixelData = encapsulate([cv2.imencode(".jpg", p)[1].tobytes() for p in pictures])
        dataset.file_meta.TransferSyntaxUID = syntax
    elif syntax:
        dataset.compress(syntax)
    for name, value in tags.items():
        setattr(dataset, name, value)
    dataset.save_as(path, enforce_file_format=True)
    return path


def write_nifti(path, values=GREY, zooms=(1, 1, 1), unit="unknown"):
    image = nibabel.Nifti1Image(values.T, np.eye(4))
    image.header.set_zooms(zooms)
    image.header.set_xyzt_units("mm", unit)
    nibabel.save(image, path)
    return path


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("a.avi", "mpeg4", "yuv420p"),
        ("a.avi", "mjpeg", "yuvj422p"),
        ("a.avi", "rawvideo", "bgr24"),
        ("a.avi", "libx264", "yuv420p"),
        ("é [1], a=b: 100%d.mp4", "libx264", "yuv420p"),
        ("a.mov", "libx264", "yuv444p"),
        ("a.mov", "prores", "yuv422p10le"),
        ("a.mkv", "ffv1", "yuv420p"),
        ("a.webm", "libvpx", "yuv420p"),
        ("a.wmv", "wmv2", "yuv420p"),
        ("a.mpg", "mpeg2video", "yuv420p"),
    ],
)
def test_tinted_video_gives_its_luma_colours_and_rate(tmp_path, name, codec, pixels):
    path = write_video(tmp_path / name, codec=codec, pixels=pixels)
    clip = read_clip(path)
    assert_close(clip.frames, LUMA, 1.5)
    assert_close(read_clip(path, color=True).frames, RGB, 3)
    assert (clip.fps, clip.aspect) == (25, 1)


@pytest.mark.parametrize("matrix", [1, 5], ids=["BT.709", "BT.601"])
@pytest.mark.parametrize("full_range", [False, True])
def test_video_gives_its_stored_luma_on_the_full_range(tmp_path, matrix, full_range):
    planes = np.vstack([GREY[0], np.full((24, 64), 60, np.uint8)])
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        stream = container.add_stream("ffv1", rate=25, width=64, height=48, pix_fmt="yuv420p")
        frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
        for tagged in (frame, stream.codec_context):
            tagged.colorspace, tagged.color_range = matrix, 1 + full_range
        container.mux(stream.encode(frame) + stream.encode())
    expected = GREY[:1] if full_range else np.clip((GREY[:1] - 16.0) * 255 / 219, 0, 255).round()
    assert_close(read_clip(tmp_path / "a.mkv").frames, expected, 0.05)


@pytest.mark.parametrize("name", ["a.avi", "a.mkv"])
def test_a_title_that_is_not_utf8_does_no_harm(tmp_path, name):
    def titled(stream):
        stream.metadata["title"] = stream.container.metadata["title"] = "Muller"

    path = write_video(tmp_path / name, setup=titled)
    assert path.read_bytes().count(b"Muller") == 2
    path.write_bytes(path.read_bytes().replace(b"Muller", "Müller".encode("cp1252")))
    assert_close(read_clip(path).frames, LUMA, 1.5)


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.webp"])
def test_animated_images(tmp_path, name):
    clip = read_clip(write_gif(tmp_path / name))
    assert_close(clip.frames, GREY, 1.5)
    assert clip.fps == pytest.approx(25)


@pytest.mark.parametrize("name", ["a.mp4", "a.avi"])
def test_rate_follows_the_timestamps_where_frames_were_skipped(tmp_path, name):
    clip = read_clip(write_video(tmp_path / name, times=range(0, 24, 2)))
    assert (len(clip.frames), clip.fps) == (12, 12.5)


@pytest.mark.parametrize(("count", "kept"), [(3, [2, 6, 10]), (20, range(12))])
def test_previews_are_frames_in_colour(tmp_path, count, kept):
    for path in (write_video(tmp_path / "a.mp4", codec="h264"), write_gif(tmp_path / "a.png")):
        clip = read_clip(path, previews=count)
        assert_close(clip.frames, read_clip(path).frames, 0.1)
        assert np.array_equal(clip.previews, read_clip(path, color=True).frames[kept])


def test_a_pause_at_the_end_does_not_lower_the_rate(tmp_path):
    assert read_clip(write_video(tmp_path / "a.mp4", times=[*range(11), 60])).fps == 25
    first, *rest = map(Image.fromarray, GREY)
    for path in (tmp_path / name for name in ("a.gif", "a.png", "a.webp")):
        first.save(path, save_all=True, append_images=rest, duration=[40] * len(rest) + [2000])
        assert read_clip(path).fps == pytest.approx(25)


@pytest.mark.parametrize("turns", [0, 1, 2, 3])
@pytest.mark.parametrize("mirrored", [False, True])
def test_video_is_turned_as_a_player_shows_it(tmp_path, turns, mirrored):
    def setup(stream):
        stream.set_display_rotation(90 * turns, hflip=mirrored)
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    clip = read_clip(write_video(tmp_path / "a.mp4", setup=setup))
    assert_close(clip.frames, np.rot90(LUMA, turns, (1, 2))[..., :: -1 if mirrored else 1], 1.5)
    assert clip.aspect == pytest.approx(4 / 3 if turns % 2 else 3 / 4)


@pytest.mark.parametrize(("first", "count"), [(0, 20), (25, 20), (33, 27)])
def test_a_movie_trimmed_in_a_player_gives_the_frames_that_play(tmp_path, first, count):
    path = write_video(tmp_path / "a.mov", np.tile(RGB, (5, 1, 1, 1)))
    whole, content = read_clip(path).frames, bytearray(path.read_bytes())
    # The edit list's length is in milliseconds, and its start in ticks of 1/12800 s.
    struct.pack_into(">II", content, content.find(b"elst") + 12, 40 * count, 512 * first)
    path.write_bytes(content)
    assert np.array_equal(read_clip(path).frames, whole[first : first + count])


TWELVE_BITS = (GREY * (4095 / 255)).round().astype(np.uint16)
YBR = convert_color_space(RGB, "RGB", "YBR_FULL")


@pytest.mark.parametrize(
    ("stored", "photometric", "bits", "syntax", "expected"),
    [
        (GREY, "MONOCHROME2", 8, None, GREY),
        (GREY, "MONOCHROME2", 8, uid.RLELossless, GREY),
        (GREY, "MONOCHROME2", 8, uid.JPEGBaseline8Bit, GREY),
        (GREY, "MONOCHROME2", 8, uid.JPEG2000Lossless, GREY),
        (GREY, "MONOCHROME2", 8, uid.JPEGLSLossless, GREY),
        (TWELVE_BITS, "MONOCHROME2", 12, uid.JPEGLSLossless, GREY),
        (RGB, "RGB", 8, uid.JPEGLSLossless, RGB),
        (255 - GREY, "MONOCHROME1", 8, None, GREY),
        (GREY.astype(np.uint16), "MONOCHROME2", 16, None, GREY),
        (GREY * np.uint16(257), "MONOCHROME2", 16, uid.RLELossless, GREY),
        (TWELVE_BITS, "MONOCHROME2", 12, uid.JPEG2000Lossless, GREY),
        (4095 - TWELVE_BITS, "MONOCHROME1", 12, None, GREY),
        (TWELVE_BITS.astype(np.int16) - 2048, "MONOCHROME2", 12, None, GREY),
        (RGB, "RGB", 8, None, RGB),
        (RGB, "RGB", 8, uid.RLELossless, RGB),
        (RGB, "RGB", 8, uid.JPEG2000Lossless, RGB),
        (RGB * np.uint16(257), "RGB", 16, None, RGB),
        (YBR, "YBR_FULL", 8, None, RGB),
        (YBR, "YBR_FULL", 8, uid.RLELossless, RGB),
        (RGB, "YBR_FULL", 8, uid.JPEGBaseline8Bit, RGB),
        # Some writers say RGB of a JPEG that is YCbCr inside.
        (RGB, "RGB", 8, uid.JPEGBaseline8Bit, RGB),
    ],
)
def test_dicom_encodings(tmp_path, stored, photometric, bits, syntax, expected):
    path = write_dicom(tmp_path / "IM0001", stored, photometric, bits, syntax)
    assert_close(read_clip(path).frames, GREY if expected is GREY else LUMA, 0.8)
    colours = np.stack([GREY] * 3, -1) if expected is GREY else RGB
    assert_close(read_clip(path, color=True).frames, colours, 1.5)


JPEG_OPTIONS = {
    uid.JPEGExtended12Bit: {"level": 98},
    uid.JPEGLosslessSV1: {"lossless": True, "predictor": 1},
    uid.JPEGLossless: {"lossless": True, "predictor": 6},
}


@pytest.mark.parametrize(
    ("stored", "photometric", "bits", "syntax"),
    [
        *((GREY, "MONOCHROME2", 8, syntax) for syntax in JPEG_OPTIONS),
        *((TWELVE_BITS, "MONOCHROME2", 12, syntax) for syntax in JPEG_OPTIONS),
        *((RGB, "RGB", 8, syntax) for syntax in JPEG_OPTIONS),
        (YBR, "YBR_FULL", 8, uid.JPEGExtended12Bit),
        (GREY.astype(np.uint16), "MONOCHROME2", 8, uid.JPEGLosslessSV1),
        (GREY * np.uint16(257), "MONOCHROME2", 16, uid.JPEGLosslessSV1),
        (TWELVE_BITS.astype(np.int16) - 2048, "MONOCHROME2", 12, uid.JPEGLosslessSV1),
    ],
)
def test_jpeg_beyond_baseline(tmp_path, stored, photometric, bits, syntax):
    plain = write_dicom(tmp_path / "plain.dcm", stored, photometric, bits)
    samples = (stored.astype(int) % 2**bits).astype("u1" if bits == 8 else "u2")
    space = {"RGB": "RGB", "YBR_FULL": "YCbCr"}.get(photometric)
    options = JPEG_OPTIONS[syntax] | {
        "colorspace": space,
        "outcolorspace": space,
        "subsampling": "444",
    }
    dataset = pydicom.dcmread(plain)
    jpegs = [jpeg8_encode(frame, bitspersample=bits, **options) for frame in samples]
    dataset.PixelData, dataset.file_meta.TransferSyntaxUID = encapsulate(jpegs), syntax
    dataset.save_as(tmp_path / "a.dcm")
    frames, expected = (read_clip(path, color=True).frames for path in (tmp_path / "a.dcm", plain))
    assert_close(frames, expected, 0.5 if syntax == uid.JPEGExtended12Bit else 0)


@pytest.mark.parametrize(
    ("name", "mean", "spread"),
    [
        ("JPGExtended", 13.9, 20.88),
        ("SC_rgb_jpeg_gdcm", 127.7, 102.83),
        ("SC_rgb_dcmtk_+eb+cr", 127.74, 102.75),
        ("SC_jpeg_no_color_transform", 243.97, 0.87),
        ("SC_rgb_jpeg_app14_dcmd", 245.64, 1.53),
        ("MR_small_jpeg_ls_lossless", 49.52, 51.71),
        ("JPEGLSNearLossless_08", 55.56, 80.47),
        ("JPEGLSNearLossless_16", 46.7, 79.82),
        ("SC_rgb_jls_lossy_line", 128, 102.65),
        ("SC_rgb_jls_lossy_sample", 128, 102.65),
    ],
)
def test_jpeg_from_other_encoders_reads_as_another_decoder_read_it(name, mean, spread):
    """The figures are from pylibjpeg-libjpeg 2.5, which shares no code with our decoders."""
    path = Path(pydicom.__file__).parent / "data" / "test_files" / f"{name}.dcm"
    frames = read_clip(path, color=True).frames
    assert (frames.mean(), frames.std()) == pytest.approx((mean, spread), abs=0.05)


def test_dicom_that_wraps_h264(tmp_path):
    dataset = pydicom.dcmread(write_dicom(tmp_path / "a.dcm", RGB, "RGB", FrameTime=20))
    dataset.PixelData = encapsulate([write_video(tmp_path / "a.mp4", codec="libx264").read_bytes()])
    dataset.file_meta.TransferSyntaxUID = uid.MPEG4HP41
    dataset.save_as(tmp_path / "a.dcm")
    clip = read_clip(tmp_path / "a.dcm")
    assert_close(clip.frames, LUMA, 1.5)
    assert clip.fps == 50


def test_dicom_without_preamble(tmp_path):
    dataset = pydicom.dcmread(write_dicom(tmp_path / "a.dcm"))
    del dataset.file_meta
    dataset.preamble = None
    dataset.save_as(tmp_path / "bare", implicit_vr=True)
    assert_close(read_clip(tmp_path / "bare").frames, GREY, 0)


def region(across, down, spatial_format=1):
    item = Dataset()
    item.RegionSpatialFormat, item.PhysicalUnitsXDirection = spatial_format, 3
    item.PhysicalDeltaX, item.PhysicalDeltaY = across, down
    return item


@pytest.mark.parametrize(
    ("tags", "fps", "aspect"),
    [
        ({}, None, 1),
        ({"FrameTime": 20, "CineRate": 30}, 50, 1),
        ({"FrameTimeVector": [0, *[20, 30] * 5, 25]}, 40, 1),
        ({"FrameTime": 0, "CineRate": 30, "PixelAspectRatio": [4, 3]}, 30, 4 / 3),
        ({"FrameTime": "", "PixelSpacing": [0.2, 0.4]}, None, 0.5),
        ({"PixelSpacing": [0, 0], "PixelAspectRatio": ""}, None, 1),
        ({"SequenceOfUltrasoundRegions": [region(1, 9, 3), region(0.02, 0.03)]}, None, 1.5),
    ],
)
def test_dicom_timing_and_pixel_shape(tmp_path, tags, fps, aspect):
    clip = read_clip(write_dicom(tmp_path / "a.dcm", **tags))
    assert (clip.fps, clip.aspect) == (pytest.approx(fps), pytest.approx(aspect))


def assert_matches_pydicom(path):
    dataset = pydicom.dcmread(path)
    expected = dataset.pixel_array
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        expected = apply_color_lut(expected, dataset) / 257
    expected = expected.reshape(-1, dataset.Rows, dataset.Columns, 3)
    assert_close(read_clip(path, color=True).frames, expected, 0.5)
    assert_close(read_clip(path).frames, expected @ [0.299, 0.587, 0.114], 0.5)


@pytest.mark.parametrize("name", ["ybr_color", "palette_color", "rgb_color", "jpeg2k"])
def test_scanner_files_that_come_with_pydicom(name):
    assert_matches_pydicom(examples.get_path(name))


def test_real_vendor_files(real_data):
    for path in (real_data("clips") / "dicom").iterdir():
        assert_matches_pydicom(path)
    gif = read_clip(real_data("clips") / "apical" / "ES0001 _4CH_1.gif")
    assert (gif.frames.shape, gif.fps) == ((41, 422, 636), 30)


@pytest.mark.parametrize("values", [GREY, GREY.astype("f4"), GREY / 255, TWELVE_BITS])
def test_nifti_is_transposed_and_scaled(tmp_path, values):
    clip = read_clip(write_nifti(tmp_path / "a.nii.gz", values, (0.3, 0.15, 1)))
    assert_close(clip.frames, GREY, 0)
    assert (clip.fps, clip.aspect) == (None, pytest.approx(0.5))


def test_nifti_with_a_time_axis_or_none(tmp_path):
    clip = read_clip(write_nifti(tmp_path / "a.nii", GREY[:, None], (1, 1, 1, 20), "msec"))
    assert_close(clip.frames, GREY, 0)
    assert clip.fps == pytest.approx(50)
    assert_close(read_clip(write_nifti(tmp_path / "b.nii", GREY[0], (1, 1))).frames, GREY[:1], 0)
    with pytest.raises(InputError, match="one plane"):
        read_clip(write_nifti(tmp_path / "c.nii", np.stack([GREY, GREY]), (1, 1, 1, 1)))


@pytest.mark.parametrize(
    ("name", "picture"),
    [
        ("a.png", GREY[0]),
        ("a.png", GREY[0] * np.uint16(257)),
        ("a.png", np.dstack([GREY[0]] * 3 + [np.full_like(GREY[0], 255)])),
        ("a.JPG", GREY[0]),
        ("a.bmp", GREY[0]),
        ("a.tif", TWELVE_BITS[0]),
    ],
)
def test_stills(tmp_path, name, picture):
    Image.fromarray(picture).save(tmp_path / name)
    clip = read_clip(tmp_path / name)
    assert_close(clip.frames, GREY[:1], 1)
    assert clip.fps is None


def test_a_photograph_is_turned_by_its_orientation_tag(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(GREY[0])).save(tmp_path / "a.jpg", exif=exif)
    assert_close(read_clip(tmp_path / "a.jpg").frames, GREY[:1], 1)


WRITERS = {
    "a.avi": write_video,
    "a.mp4": write_video,
    "index-first.mp4": lambda path: write_video(path, movflags="faststart"),
    "a.mkv": write_video,
    "a.gif": write_gif,
    "a.png": write_gif,
    "raw.dcm": write_dicom,
    "rle.dcm": lambda path: write_dicom(path, syntax=uid.RLELossless),
    "jpeg.dcm": lambda path: write_dicom(path, syntax=uid.JPEGBaseline8Bit),
    "a.nii": write_nifti,
    "a.nii.gz": write_nifti,
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_cut_short_is_an_error_never_a_shorter_clip(tmp_path, name):
    path = WRITERS[name](tmp_path / name)
    whole, expected = path.read_bytes(), read_clip(path).frames
    for size in np.linspace(0, len(whole) - 1, 40, dtype=int):
        path.write_bytes(whole[:size])
        try:
            frames = read_clip(path).frames
            # Containers disagree on whether the last frame counts towards their duration.
            assert len(frames) >= 11 and np.array_equal(frames, expected[: len(frames)]), size
        except InputError as error:
            assert name in str(error)


@pytest.mark.parametrize("b_frames", [0, 3])
def test_damage_within_a_frame_is_found_as_surely_on_two_cores(tmp_path, monkeypatch, b_frames):
    def reordered(stream):
        stream.codec_context.options = {"bf": str(b_frames), "threads": "1"}

    def is_refused(cores):
        monkeypatch.setattr("cardio_dl.io.video.cores", lambda: cores)
        try:
            read_clip(path)
        except InputError:
            return True
        return False

    echo = read_clip(examples.get_path("ybr_color"), color=True).frames
    path = write_video(tmp_path / "a.mp4", echo, "libx264", setup=reordered)
    whole, refused = path.read_bytes(), 0
    for at in np.linspace(1000, len(whole) - 2000, 30, dtype=int):
        path.write_bytes(whole[:at] + bytes(200) + whole[at + 200 :])
        assert {is_refused(2) for _ in range(5)} == {is_refused(1)}
        refused += is_refused(1)
    assert refused >= 25


def test_an_unknown_codec_is_named_as_the_cause(tmp_path):
    path = write_video(tmp_path / "a.avi")
    path.write_bytes(path.read_bytes().replace(b"FMP4", b"QQQQ"))
    with pytest.raises(InputError, match=r"a\.avi.*codec"):
        read_clip(path)


def test_other_files_get_an_error_that_names_them(tmp_path):
    write_video(tmp_path / "real.avi")
    (tmp_path / "notes.avi").write_text("not a video")
    (tmp_path / "list.avi").write_text("ffconcat version 1.0\nfile real.avi\n")
    for name in ["notes.avi", "list.avi", "missing.avi"]:
        with pytest.raises(InputError, match=name):
            read_clip(tmp_path / name)


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_FRAMES", 11), ("MAX_FRAME_PIXELS", 3000), ("MAX_CLIP_PIXELS", 36000)]
)
def test_every_format_keeps_the_limits(tmp_path, monkeypatch, name, limit, value):
    path = WRITERS[name](tmp_path / name)
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match="limit"):
        read_clip(path)


def test_huge_headers_are_refused_before_memory_is_taken(tmp_path):
    write_dicom(tmp_path / "a.dcm", Rows=7000, Columns=7000, NumberOfFrames=4000)
    gif = write_gif(tmp_path / "a.gif").read_bytes()
    (tmp_path / "a.gif").write_bytes(gif[:6] + struct.pack("<HH", 15000, 15000) + gif[10:])
    Image.new("1", (10000, 10000)).save(tmp_path / "a.png")
    Image.new("1", (14000, 14000)).save(tmp_path / "b.png")
    read_clip(write_video(tmp_path / "warm.avi"))
    tracemalloc.start()
    for name in ["a.dcm", "a.gif", "a.png", "b.png"]:
        with pytest.raises(InputError, match=r"limit.*smaller"):
            read_clip(tmp_path / name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5_000_000
