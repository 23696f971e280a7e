"""The engine keeps to the environment's codecs beside a wheel that brings its own."""

import codec_bindings


def test_opencv_from_pip_takes_no_codec_call():
    codec_bindings.check_python("cv2")
