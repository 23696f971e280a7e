"""What each patch repairs, beyond training."""

import ast
import importlib.metadata
import json
import subprocess
import sys
from pathlib import Path

import gluoncv
import mxnet as mx
import numpy as np
import pytest
from gluoncv.data import dataloader
from gluoncv.data.kitti import KITTIRAWDataset
from gluoncv.data.transforms import mask

BESIDE_PYTORCH = """
import sys, types
sys.modules["torch"] = types.SimpleNamespace(__version__="2.10.0+cpu")
from gluoncv.data import RandomTransformDataLoader
from mxnet.gluon.data import SimpleDataset
loader = RandomTransformDataLoader([abs], SimpleDataset([-1, -2]), batch_size=2, num_workers=1)
assert [batch.asnumpy().tolist() for batch in loader] == [[1, 2]]
"""


def test_a_script_with_workers_runs_beside_pytorch_2(tmp_path):
    script = tmp_path / "no_main_guard.py"
    script.write_text(BESIDE_PYTORCH)
    subprocess.run([sys.executable, script], check=True, timeout=200)


def test_only_the_library_is_installed():
    folders = {file.parts[0] for file in importlib.metadata.files("gluoncv")}
    assert folders == {"gluoncv", "gluoncv-0.10.5.post0.dist-info"}


@pytest.mark.filterwarnings("ignore:.*invalid escape sequence")
def test_every_numpy_name_in_the_source_exists():
    used = {
        node.attr
        for path in Path(gluoncv.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "np"
    }
    assert "float32" in used
    assert [name for name in used if not hasattr(np, name)] == []


def test_versions_compare_as_numbers():
    gluoncv.utils.check_version("0.9.0")
    with pytest.raises(AssertionError, match="does not satisfy"):
        gluoncv.utils.check_version("0.100.0")


@pytest.mark.parametrize("name", ["default_pad_batchify_fn", "default_mp_pad_batchify_fn"])
def test_labels_of_different_lengths_are_padded(name):
    padded = getattr(dataloader, name)([np.ones((1, 2)), np.zeros((2, 2))])
    assert padded.asnumpy().tolist() == [[[1, 1], [-1, -1]], [[0, 0], [0, 0]]]


def test_masks_fill_their_boxes_exactly():
    upper_half = np.zeros((1, 4, 4))
    upper_half[0, :2] = 1
    (filled,) = mask.fill(upper_half, np.array([[4.0, 2, 12, 10]]), (16, 12), fast_fill=False)
    expected = np.zeros((12, 16))
    expected[2:6, 4:12] = 1
    np.testing.assert_array_equal(filled, expected)


def test_kitti_finds_its_resampling_filter(tmp_path):
    assert len(KITTIRAWDataset(str(tmp_path), ["drive 0 l"], 32, 64, [0], 1)) == 1


def test_a_perfect_detection_scores_100_on_coco(tmp_path):
    pytest.importorskip("pycocotools")

    class Cars(gluoncv.data.COCODetection):
        CLASSES = ["car"]  # noqa: RUF012

    (tmp_path / "annotations").mkdir()
    (tmp_path / "val").mkdir()
    (tmp_path / "val/1.jpg").touch()
    box = {"id": 1, "image_id": 1, "category_id": 3, "bbox": [8, 8, 40, 40], "area": 1600}
    content = {
        "info": {},
        "images": [{"id": 1, "coco_url": "val/1.jpg", "width": 64, "height": 64}],
        "categories": [{"id": 3, "name": "car"}],
        "annotations": [{**box, "iscrowd": 0}],
    }
    (tmp_path / "annotations/cars.json").write_text(json.dumps(content))
    metric = gluoncv.utils.metrics.COCODetectionMetric(
        Cars(tmp_path, "cars"), str(tmp_path / "out")
    )
    metric.update(mx.nd.array([[[8, 8, 47, 47]]]), mx.nd.zeros((1, 1, 1)), mx.nd.ones((1, 1, 1)))
    assert metric.get()[1][-1] == "100.0"
