"""A model folder from elsewhere is loaded as it was saved, or refused."""

import json
import os
import shutil

import onnx
import pytest

from cardio_dl.cohorts.cohort import Cohort
from cardio_dl.core.model_folder import Model, load_model
from cardio_dl.core.network import Network
from cardio_dl.core.pipeline import build
from cardio_dl.core.storage import file_digest, read_json
from cardio_dl.errors import InputError


def graph(**weights):
    value = onnx.helper.make_tensor_value_info("input", onnx.TensorProto.FLOAT, [1])
    tensor = onnx.TensorProto(name="location", data_type=onnx.TensorProto.FLOAT, **weights)
    nodes = onnx.helper.make_graph([], "graph", [value], [value], [tensor])
    return onnx.helper.make_model(nodes).SerializeToString()


@pytest.fixture
def folder(tmp_path):
    segmenter = build({"kind": "segmenter", "training": {"model": {"_target_": "lab.Net"}}})
    segmenter.graphs["network"] = Network(graph(float_data=[1.0]))
    Model.of(segmenter, Cohort("nobody", ()), None).save(tmp_path / "model")
    return tmp_path / "model"


def rewrite(folder, sealed=False, **changes):
    description = read_json(folder / "model.json") | changes
    (folder / "model.json").write_text(json.dumps(description))
    if not sealed:
        (folder / "checksum.json").unlink()


def moved_out(folder, name):
    (folder / name).symlink_to(shutil.move(folder / name, folder.parent / "elsewhere"))


def with_external_weights(folder):
    where = [onnx.StringStringEntryProto(key="location", value="../weights")]
    network = folder / "state" / "network.onnx"
    network.write_bytes(graph(data_location=onnx.TensorProto.EXTERNAL, external_data=where))
    files = read_json(folder / "model.json")["files"]
    rewrite(folder, files=files | {"state/network.onnx": file_digest(network)})


DAMAGE = {
    "cut weights": (lambda f: os.truncate(f / "state/network.onnx", 9), "network.onnx is missing"),
    "lost weights": (lambda f: (f / "state/network.onnx").unlink(), "network.onnx is missing"),
    "cut description": (lambda f: os.truncate(f / "model.json", 40), "damaged"),
    "no description": (lambda f: (f / "model.json").unlink(), "holds no model.json"),
    "a list": (lambda f: (f / "model.json").write_text("[]"), "damaged"),
    "swapped classes": (lambda f: rewrite(f, True, classes=["non_mi", "mi"]), "model.json is not"),
    "unlisted files": (lambda f: rewrite(f, files={}), "was not saved with it"),
    "newer": (lambda f: rewrite(f, True, format=3), "newer format 3. Upgrade"),
    "a foreign class": (lambda f: rewrite(f, pipeline={"kind": "os.system"}), "no pipeline of"),
    "a parent's file": (lambda f: rewrite(f, files={"../other": ""}), "outside it"),
    "a full path": (lambda f: rewrite(f, files={str(f.parent / "other"): ""}), "outside it"),
    "a linked file": (lambda f: moved_out(f, "state/network.onnx"), "outside it"),
    "a linked folder": (lambda f: moved_out(f, "state"), "outside it"),
    "external weights": (with_external_weights, "a file outside it"),
}


@pytest.mark.parametrize(("damage", "reason"), DAMAGE.values(), ids=DAMAGE)
def test_a_spoiled_folder_is_refused_by_name(folder, damage, reason):
    damage(folder)
    with pytest.raises(InputError, match=reason) as refusal:
        load_model(folder)
    assert str(folder) in str(refusal.value)


def test_a_copied_folder_loads_without_importing_the_network_that_it_names(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "é [copy], a=b")
    for litter in (".DS_Store", "._network.onnx", "Thumbs.db"):
        (copy / "state" / litter).write_bytes(b"\0")
    rewrite(copy, sealed=True)
    (copy / "README.md").write_text("A fuller card.")
    assert load_model(copy).pipeline.graphs["network"].graph == graph(float_data=[1.0])
