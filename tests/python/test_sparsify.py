"""From a model and options to a Model, and what that can tell and write."""

import copy
import html.parser
import os
import pickle

import numpy as np
import onnx
import openwork
import pytest
import scipy.sparse
from models import GCN, PRODUCT, ROOT, A, X, assert_gcn_logits, gcn_inputs

MODEL = GCN / "model.onnx"
RELU = b"graph(a: f32[m,n]) { return y = Relu(a) }"
NEGATE = '<ir_version: 8, opset_import: ["": 17]> g (float[2] x) => (float[2] y) { y = Neg(x) }'
COSINE = b"graph(a: f32[m,n]) { return y = Cos(a) @cosine }"


def argument_types(model):
    return {argument["name"]: argument["type"][:3] for argument in model.report()["arguments"]}


@pytest.mark.parametrize(
    "source",
    [MODEL, str(MODEL), MODEL.read_bytes(), bytearray(MODEL.read_bytes()), onnx.load(MODEL)],
    ids=lambda source: type(source).__name__,
)
def test_takes_each_kind_of_model(source):
    model = openwork.sparsify(source, arg_types={"adj": "csr"})
    assert model.report()["sparse_ops"] > 0
    assert_gcn_logits(model(**gcn_inputs()))


@pytest.mark.parametrize("arg_types", [("csc", "dense"), ["csc", "dense"], {0: "csc"}, {"a": "csc"}])
def test_takes_each_form_of_arg_types(arg_types):
    assert argument_types(openwork.sparsify(PRODUCT, arg_types)) == {"a": "csc"}


def test_tells_an_index_from_a_name_that_is_a_number():
    text = b'graph("1": f32[m,k], "0": f32[k,n]) { return MatMul("1", "0") }'
    assert argument_types(openwork.sparsify(text, {0: "csr"})) == {"1": "csr"}
    assert argument_types(openwork.sparsify(text, {"0": "csr"})) == {"0": "csr"}


def test_declares_a_sparse_example_sparse():
    examples = scipy.sparse.csr_array(A), X
    assert argument_types(openwork.sparsify(PRODUCT, example_inputs=examples)) == {"a": "csr"}
    assert argument_types(openwork.sparsify(PRODUCT, {"a": "coo"}, example_inputs=examples)) == {"a": "coo"}


SWISH = ROOT / "examples/rules/swish.xml"
SWISH_JSON = """{"phase": "import", "rules": [
    {"name": "swish", "match": "com.acme.Swish(x, beta=b)", "emit": "x * Sigmoid(b * x)"}]}"""


@pytest.mark.parametrize("rules", [SWISH, str(SWISH), [SWISH], SWISH.read_text(), [SWISH_JSON]])
def test_takes_rules_as_paths_or_text(rules):
    helper = onnx.helper
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, X.shape) for name in "xy")
    graph = helper.make_graph([helper.make_node("Swish", ["x"], ["y"], domain="com.acme", beta=2.0)], "g", [x], [y])
    proto = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.acme", 1)])
    np.testing.assert_allclose(openwork.sparsify(proto, rules=rules)(X), X / (1 + np.exp(-2 * X)), rtol=1e-5)
    with pytest.raises(openwork.Error, match="com.acme.Swish"):
        openwork.sparsify(proto)(X)


def test_passes_options_on():
    def formats(**options):
        return [weight["format"] for weight in openwork.sparsify(MODEL, **options).report()["weights"]]

    assert formats() == ["dense", "csr", "dense"]
    assert formats(min_sparsity=0.9) == ["dense"] * 3
    few_zeros = b"graph(x: f32[n,2]) { return MatMul(x, f32[2,2]{1, 0, 2, 3}) }"
    assert openwork.sparsify(few_zeros, min_sparsity=0).report()["sparse_ops"] == 1
    assert openwork.sparsify(PRODUCT, {"a": "csr"}, strict=True).report()["densified"]
    assert openwork.sparsify(MODEL, outputs="embedded").output_names == ("embedded",)
    assert "mixed" in openwork.sparsify(MODEL, inputs=["mixed"]).input_names
    assert "x: dense<f32>[7,8]" in repr(openwork.sparsify(MODEL, shapes={"x": (7, 8), "adj": (7, None)}))
    assert type(openwork.sparsify(RELU, ["csr"], dense_outputs=True)(A)) is np.ndarray
    assert "dense<f64>" in repr(openwork.sparsify(onnx.parser.parse_model(NEGATE), dtypes={"x": "f64"}))


@pytest.mark.parametrize(
    ("model", "options", "code", "message"),
    [
        ("absent.onnx", {}, "io", "absent.onnx"),
        (b"", {}, "format", "empty"),
        (MODEL.read_bytes()[:999], {}, "format", "byte"),
        (MODEL, {"arg_types": {"ajd": "csr"}}, "argument", "did you mean 'adj'"),
        (MODEL, {"arg_types": {2: "csr"}}, "argument", "index 2"),
        (MODEL, {"arg_types": ("csr",)}, "argument", "2 inputs"),
        (MODEL, {"arg_types": {"adj": "sparse"}}, "argument", "choose dense, csr"),
        (MODEL, {"rules": "<rules><rule"}, "rule", "<rules>:1"),
        (MODEL, {"rules": "absent.xml"}, "io", "absent.xml"),
        (MODEL, {"arg_types": {"adj": "csr"}, "disable_rules": "reduce", "no_densify": True}, "unsupported", "adj"),
        (MODEL, {"min_sparsity": float("nan")}, "argument", "min_sparsity"),
        (MODEL, {"prune_skip": "mix*"}, "argument", "how much"),
        (MODEL, {"threads": -1}, "argument", "threads"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_raises_the_message_of_the_library(model, options, code, message):
    with pytest.raises(openwork.Error, match=message) as caught:
        openwork.sparsify(model, **options)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.code, str(error)) == (code, str(caught.value))


@pytest.mark.parametrize(
    ("model", "options"), [(3, {}), (MODEL, {"arg_types": (1, 2)}), (MODEL, {"rules": [3]}), (MODEL, {"threads": 1.5})]
)
def test_refuses_a_value_of_another_type(model, options):
    with pytest.raises(TypeError):
        openwork.sparsify(model, **options)


def test_refuses_a_path_that_c_would_cut_short():
    with pytest.raises(ValueError, match="null"):
        openwork.load(f"{MODEL}\0.ow")


def test_reads_external_data_only_beside_a_path(tmp_path):
    onnx.save(onnx.load(MODEL), tmp_path / "model.onnx", save_as_external_data=True)
    assert_gcn_logits(openwork.sparsify(tmp_path / "model.onnx")(**gcn_inputs()))
    with pytest.raises(openwork.Error, match="load the model from its file"):
        openwork.sparsify(onnx.load(tmp_path / "model.onnx", load_external_data=False))


@pytest.mark.parametrize("name", ["gcn.ow", "gcn.owt", os.fsdecode(b"\xff \xc3\xa9.ow")])
def test_loads_what_it_saved(tmp_path, name):
    model = openwork.sparsify(MODEL, {"adj": "csr"})
    model.save(tmp_path / name)
    loaded = openwork.load(tmp_path / name, backend="reference", threads=1)
    assert repr(loaded) == repr(model)
    assert_gcn_logits(loaded(**gcn_inputs()))
    assert loaded._repr_html_() is None
    with pytest.raises(openwork.Error, match="no report"):
        loaded.explain()
    with pytest.raises(TypeError, match="save it"):
        copy.deepcopy(loaded)


def test_warns_of_what_a_format_cannot_keep(tmp_path):
    with pytest.warns(UserWarning, match="the output 'y' is made dense") as caught:
        openwork.sparsify(RELU, ["csr"]).save(tmp_path / "relu.onnx")
    assert caught[0].filename == __file__
    onnx.checker.check_model(tmp_path / "relu.onnx")


def test_prunes_and_measures_the_drift():
    options = {"prune_only": "embed_*", "samples": gcn_inputs()}
    model = openwork.sparsify(MODEL, {"adj": "csr"}, prune=0.75, **options)
    report = model.report()
    assert (report["weights"][0]["zeros"], report["weights"][0]["format"]) == (0.75, "csr")
    error = np.abs(model(**gcn_inputs()) - np.load(GCN / "logits.npy")).max()
    assert report["pruning"]["drift"]["outputs"][0]["largest_error"] == pytest.approx(error, rel=1e-3)

    with pytest.raises(openwork.Error, match="exceed max_drift") as caught:
        openwork.sparsify(MODEL, pattern="2:4", max_drift=1e-9, **options)
    assert caught.value.code == "check"
    with pytest.warns(UserWarning, match="only on random inputs"):
        openwork.sparsify(MODEL, pattern="2:4", prune_only=["embed_weight"])


def test_a_tuple_is_one_sample():
    inputs = gcn_inputs()
    model = openwork.sparsify(MODEL, prune=0.9, samples=(inputs["x"], inputs["adj"]))
    drift = model.report()["pruning"]["drift"]
    assert (drift["source"], drift["samples"]) == ("given", 1)
    with pytest.raises(TypeError, match=r"such as \[numpy.load\('real.npz'\)\]"):
        openwork.sparsify(MODEL, prune=0.9, calibration="real.npz")


def test_fits_the_weights_that_remain():
    rng = np.random.default_rng(0)
    inputs = [{"x": rng.normal(size=(50, 2)) @ np.arange(16).reshape(2, 8), "adj": np.eye(50)} for _ in range(3)]

    def drift(**options):
        model = openwork.sparsify(MODEL, prune=0.5, prune_only="embed_weight", samples=inputs[:1], **options)
        return model.report()["pruning"]["drift"]["outputs"][0]["value"]

    assert drift(calibration=iter(inputs[1:])) < drift() / 10


def test_checks():
    model = openwork.sparsify(PRODUCT, {"a": "csr"})
    assert model.check()["generated"]
    result = model.check((A, X), {"x": X, "a": scipy.sparse.coo_array(A)})
    assert (result["samples"], result["largest_error"]) == (2, 0)


def test_check_blames_a_wrong_rule():
    model = openwork.sparsify(COSINE, ["csr"], rules=ROOT / "examples/rules/wrong.xml")
    with pytest.raises(openwork.Error, match="node 'cosine', rewritten by rule 'trig-on-values'") as caught:
        model.check(A)
    assert caught.value.code == "check"
    assert model.check(A, atol=1.5)["largest_error"] == 1


def test_explains():
    model = openwork.sparsify(MODEL, {"adj": "csr"})
    explanation = model.explain("gathered1")
    assert [step["value"] for step in explanation["values"][0]["chain"]] == ["adj", "mean", "gathered1"]
    assert "mean (Div) is csr<f32>[n,n], by keep-zeros" in str(explanation)
    assert "fired 1 time.\n  fired   mix (MatMul)\n  missed  embed" in str(model.explain(rule="spmm-right"))
    assert "'logits' is dense" in str(model.explain())


def test_shows_the_report_in_a_frame_and_names_as_text():
    model = openwork.sparsify(b'graph("\\"><style>\\x1b": f32[m,n]) { return Relu("\\"><style>\\x1b") }', ["csr"])
    tags = []
    parser = html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(model._repr_html_())
    [(tag, attributes)] = tags
    assert (tag, attributes["sandbox"]) == ("iframe", "allow-scripts")
    assert "Rules that fired" in attributes["srcdoc"]
    assert "&gt;&lt;style&gt;" in attributes["srcdoc"]
    assert "\x1b" not in repr(model) + str(model.explain())
