"""The programs that the command prints for PyTorch's and Hugging Face's files."""

import ast
import json
import os
import runpy
import subprocess
import sys
import types
import zipfile

import openwork
import pytest


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


def complaint(path):
    done = subprocess.run([sys.executable, "-m", "openwork", "sparsify", path], capture_output=True, check=False)
    assert done.returncode == 1
    return done.stderr.decode()


def recipe(path):
    return complaint(path).rpartition("that it writes:\n\n")[2]


def strings(program):
    return [node.value for node in ast.walk(ast.parse(program)) if isinstance(node, ast.Constant)]


@pytest.mark.parametrize("name", ["it's \"a\\", "'); print('\n#", "\x1b[2J\u202e\U0001f600é", os.fsdecode(b"\xff\xc3")])
def test_quotes_any_name(name):
    with zipfile.ZipFile(f"{name}.pt", "w") as archive:
        archive.writestr("archive/data.pkl", "")
    os.mkdir(name)
    with open(f"{name}/config.json", "w") as file:
        json.dump({"model_type": "bert"}, file)
    for path in f"{name}.pt", name:
        program = recipe(path)
        assert program.isascii()
        assert {path, f"{path}.onnx"} <= set(strings(program))


def test_tells_torchscript_from_a_checkpoint():
    with zipfile.ZipFile("script.pt", "w") as archive:
        archive.writestr("script/data.pkl", "")
        archive.writestr("script/constants.pkl", "")
    assert "this is a TorchScript archive" in complaint("script.pt")


def test_points_to_an_export_that_is_there(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    (tmp_path / "onnx").mkdir()
    (tmp_path / "onnx/model.onnx").touch()
    assert "name the onnx/model.onnx in that folder" in complaint(tmp_path)


@pytest.mark.parametrize("config", ["", "[", "[]", "null", '{"name": 1}'])
def test_takes_no_other_folder_for_a_model(tmp_path, config):
    (tmp_path / "config.json").write_text(config)
    assert "this is a folder" in complaint(tmp_path)


def follow_recipe(path, exported):
    with open("recipe.py", "w") as file:
        file.write(recipe(path))
    runpy.run_path("recipe.py")
    return openwork.sparsify(exported)


def prune(torch, module):
    for layer in module.modules():
        if isinstance(layer, torch.nn.Linear):
            layer.weight.data *= torch.rand_like(layer.weight) < 0.2
    return module.eval()


@pytest.mark.parametrize("name", ["zip.pt", "pickle.pth", "training.ckpt", "program.pt2"])
def test_exports_a_pytorch_file(name, monkeypatch):
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)

    def untrained():
        return torch.nn.Sequential(torch.nn.Linear(32, 32), torch.nn.ReLU(), torch.nn.Dropout())

    module, inputs = prune(torch, untrained()), (torch.randn(2, 32),)
    match name:
        case "training.ckpt":
            torch.save({"epoch": 3, "state_dict": module.state_dict()}, name)
        case "program.pt2":
            torch.export.save(torch.export.export(module, inputs, dynamic_shapes=[{0: torch.export.Dim.AUTO}]), name)
        case _:
            torch.save(module.state_dict(), name, _use_new_zipfile_serialization=name == "zip.pt")
    monkeypatch.setitem(sys.modules, "my_model", types.SimpleNamespace(model=untrained(), inputs=inputs))

    model, x = follow_recipe(name, f"{name}.onnx"), torch.randn(7, 32)
    assert model.report()["sparse_ops"] > 0
    torch.testing.assert_close(model(x), module(x))


LAYERS = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
T5_LAYERS = {"d_model": 32, "d_kv": 16, "d_ff": 32, "num_layers": 1, "num_heads": 2}


@pytest.mark.parametrize(
    ("architecture", "config", "path"),
    [
        ("BertForSequenceClassification", {"vocab_size": 50, **LAYERS}, "tiny"),
        ("LlamaForCausalLM", {"vocab_size": 50, **LAYERS}, "tiny/model.safetensors"),
        ("T5ForConditionalGeneration", {"vocab_size": 50, **T5_LAYERS}, "tiny/"),
        ("ViTForImageClassification", {"image_size": 16, "patch_size": 8, **LAYERS}, "tiny/config.json"),
    ],
)
def test_exports_a_hugging_face_folder(architecture, config, path):
    transformers = pytest.importorskip("transformers")
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    kind = getattr(transformers, architecture)
    module = prune(torch, kind(kind.config_class(**config)))
    module.save_pretrained("tiny")

    model = follow_recipe(path, "tiny.onnx")
    examples = {
        "input_ids": torch.randint(50, (3, 11)),
        "attention_mask": (torch.arange(11) < torch.tensor([[11], [4], [9]])).long(),
        "token_type_ids": torch.randint(2, (3, 11)),
        "decoder_input_ids": torch.randint(50, (3, 4)),
        "pixel_values": torch.randn(3, 3, 16, 16),
    }
    assert model.report()["sparse_ops"] > 0
    for batch in 3, 1:
        inputs = {name: examples[name][:batch] for name in model.input_names}
        outputs = model(**inputs)
        torch.testing.assert_close(outputs[0] if isinstance(outputs, tuple) else outputs, module(**inputs).logits)
