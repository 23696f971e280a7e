"""Image operators. A random factor is pinned by giving it a range of one value."""

import colorsys
import struct
import tempfile
from pathlib import Path

import numpy as np

from operators import ARRAYS_ONLY, Bad, Row, Sample, constant, indices, real

LUMA = np.array([0.299, 0.587, 0.114])
# The principal components of ImageNet's colours, times their eigenvalues.
LIGHTING = np.array(
    [[-0.5675, 0.7192, 0.4009], [-0.5808, -0.0045, -0.8140], [-0.5836, -0.6948, 0.4203]]
) * [55.46, 4.794, 1.148]


def picture(*shape):
    return constant(np.round(real(*shape, low=0, high=255)))


COLOUR, GREY, BATCH = picture(3, 5, 3), picture(5, 3, 1), picture(2, 4, 6, 3)
BYTES = indices(COLOUR.values, "uint8")


def luma(x):
    return x @ LUMA[:, None] if x.shape[2] == 3 else x


def turn_hue(x, turns):
    def turn(pixel):
        hue, lightness, saturation = colorsys.rgb_to_hls(*pixel / 255)
        return np.multiply(colorsys.hls_to_rgb((hue + turns) % 1, lightness, saturation), 255)

    return np.apply_along_axis(turn, 2, x) if x.shape[2] == 3 else x


def enhancing(name, adjust, factors):
    def holds(results, x, min_factor, max_factor):
        (got,), wanted = results, adjust(x, min_factor)
        if got.dtype == "uint8":
            return abs(got - wanted.clip(0, 255)).max() <= 1.01
        return abs(got - wanted).max() < 0.01

    pairs = zip((COLOUR, GREY, BYTES), factors, strict=True)
    samples = [Sample(x, min_factor=factor, max_factor=factor) for x, factor in pairs]
    return Row(f"nd.image.random_{name}", None, samples, holds=holds)


def flipping(name, axis):
    images = [real(3, 5, 3), real(4, 2, 1)]
    yield Row(
        f"nd.image.flip_{name}",
        lambda x: np.flip(x, axis),
        images,
        types=("float32", "uint8", "float16", "float64"),
    )
    # Several calls, so that both outcomes occur.
    yield Row(
        f"nd.image.random_flip_{name}",
        None,
        [COLOUR],
        call=lambda F, x: F.stack(*(getattr(F.image, f"random_flip_{name}")(x) for _ in range(12))),
        holds=lambda results, x: (
            {y.tobytes() for y in results[0].astype("float64")}
            == {x.tobytes(), np.flip(x, axis).tobytes()}
        ),
        random=True,
    )


def normalize(x, mean, std):
    return (x - np.reshape(mean, (-1, 1, 1))) / np.reshape(std, (-1, 1, 1))


def jitter_holds(results, x, brightness, contrast, saturation, hue):
    change = abs(results[0] - x).max()
    return 0 < change < 100 if brightness else change == 0


def lighting_holds(results, x, alpha_std):
    shift = (results[0] - x).reshape(-1, x.shape[2])
    return np.ptp(shift, axis=0).max() < 1e-3 and shift.any() == (x.shape[2] == 3)


def doubled(x):
    return x.repeat(2, -3).repeat(2, -2)


def halved(x):
    return sum(x[..., i::2, j::2, :] for i in (0, 1) for j in (0, 1)) / 4


def bitmap(pixels):
    """A BMP file, whose rows run upwards and are padded to four bytes."""
    height, width, _ = pixels.shape
    rows = b"".join(row[:, ::-1].tobytes() + bytes(width % 4) for row in pixels[::-1])
    header = struct.pack("<2sI4xIIiiHH24x", b"BM", 54 + len(rows), 54, 40, width, height, 1, 24)
    return header + rows


PIXELS = COLOUR.values.astype("uint8")


def read_file(F, to_rgb, flag):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "picture.bmp")
        path.write_bytes(bitmap(PIXELS))
        image = F._internal._cvimread(str(path), to_rgb=to_rgb, flag=flag)
        image.wait_to_read()
        return image


def decoded(*_, to_rgb, flag):
    return PIXELS if to_rgb else PIXELS[..., ::-1]


ROWS = [
    *flipping("left_right", 1),
    *flipping("top_bottom", 0),
    enhancing("brightness", lambda x, a: a * x, (0.5, 1.5, 1.5)),
    enhancing("contrast", lambda x, a: a * x + (1 - a) * luma(x).mean(), (0.5, 1.5, 1.5)),
    enhancing("saturation", lambda x, a: a * x + (1 - a) * luma(x), (0.5, 1.5, 0.0)),
    enhancing("hue", turn_hue, (0.25, 0.5, 1.125)),
    Row(
        "nd.image.random_color_jitter",
        None,
        [
            Sample(x, brightness=amount, contrast=amount, saturation=amount, hue=amount / 4)
            for x, amount in ((COLOUR, 0.1), (GREY, 0.1), (COLOUR, 0.0))
        ],
        holds=jitter_holds,
        random=True,
    ),
    Row(
        "nd.image.adjust_lighting",
        lambda x, alpha: x + LIGHTING @ alpha if x.shape[2] == 3 else x,
        [Sample(x, alpha=(0.1, -0.2, 0.3)) for x in (COLOUR, GREY)],
        bad=[Bad(Sample(COLOUR, alpha=(0.1,)), "adjust_lighting.*alpha")],
    ),
    Row(
        "nd.image.random_lighting",
        None,
        [Sample(x, alpha_std=0.1) for x in (COLOUR, GREY)],
        holds=lighting_holds,
        random=True,
    ),
    Row(
        "nd.image.to_tensor",
        lambda x: np.moveaxis(x, -1, -3) / 255,
        [COLOUR, BATCH, BYTES],
        returns="float32",
    ),
    Row(
        "nd.image.normalize",
        normalize,
        [
            Sample(real(3, 2, 4), mean=(0.5, 1.0, -1.0), std=(1.0, 2.0, 0.5)),
            Sample(real(2, 1, 2, 4), mean=(0.5,), std=(2.0,)),
        ],
    ),
    Row(
        "nd.image.crop",
        lambda data, x, y, width, height: data[..., y : y + height, x : x + width, :],
        [Sample(data, x=1, y=2, width=3, height=2) for data in (real(4, 5, 3), real(2, 5, 4, 1))],
        bad=[Bad(Sample(COLOUR, x=-1, y=0, width=2, height=2), "crop.* x ")],
    ),
    Row(
        "nd.image.resize",
        lambda x, size, interp, **_: (halved if interp else doubled)(x),
        [Sample(COLOUR, size=(10, 6), interp=0), Sample(BATCH, size=2, keep_ratio=True, interp=1)],
        skip={"blocked": "the reference knows only these sizes"},
    ),
    Row(
        "nd._internal._cvimresize",
        lambda x, w, h, interp: doubled(x),
        [Sample(x, w=10, h=6, interp=0) for x in (COLOUR, BYTES)],
        skip={"blocked": "the reference knows only these sizes"},
        no_symbol=ARRAYS_ONLY,
    ),
    Row(
        "nd._internal._cvcopyMakeBorder",
        lambda x, top, bot, left, right, type: np.pad(
            x, [(top, bot), (left, right), (0, 0)], ["constant", "edge"][type]
        ),
        [Sample(x, top=1, bot=2, left=0, right=3, type=i) for i, x in enumerate((COLOUR, BYTES))],
        no_symbol=ARRAYS_ONLY,
    ),
    Row(
        "nd._internal._cvimdecode",
        decoded,
        [
            Sample(np.frombuffer(bitmap(PIXELS), "uint8"), to_rgb=rgb, flag=1)
            for rgb in (True, False)
        ],
        no_symbol=ARRAYS_ONLY,
    ),
    Row(
        "nd._internal._cvimread",
        decoded,
        [Sample(to_rgb=True, flag=1)],
        call=read_file,
        no_symbol=ARRAYS_ONLY,
    ),
]
