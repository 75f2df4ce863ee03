"""PyTorch's tensors and modules."""

import warnings

import openwork
import pytest
from models import PRODUCT, A, X, identity

torch = pytest.importorskip("torch")
assert_close = torch.testing.assert_close
pytestmark = pytest.mark.filterwarnings("ignore:Sparse")

a, x = torch.tensor(A), torch.tensor(X)
BATCH = torch.stack([a, a.T])


def layouts(dense):
    return [
        *(dense.to_sparse_coo(), dense.to_sparse_csr(), dense.to_sparse_csc()),
        *(dense.to_sparse_bsr((1, 1)), dense.to_sparse_bsr((4, 4)), dense.to_sparse_bsc((4, 4))),
    ]


def test_takes_any_layout():
    model = openwork.sparsify(PRODUCT, {"a": "csr"})
    repeated = torch.sparse_coo_tensor(a.to_sparse().indices().repeat(1, 2), a.to_sparse().values().repeat(2) / 2)
    for given in *layouts(a), repeated, a.T.contiguous().T, a.double(), a.bfloat16(), a.half().to_sparse_csr():
        assert_close(model(given.clone().requires_grad_(), torch.nn.Parameter(x)), a @ x, rtol=0, atol=0)
    assert_close(model(A, x), a @ x)
    for given in layouts(BATCH):
        assert_close(identity("f32[2,4,4]")(given), BATCH)


def test_gives_tensors():
    cases = {"csr<f32>": torch.sparse_csr, "csc<f32>": torch.sparse_csc, "bsr2x2<f32>": torch.sparse_bsr}
    for spelled, layout in {**cases, "coo<f32>": torch.sparse_coo}.items():
        result = identity(f"{spelled}[4,4]")(a)
        assert result.layout == layout
        assert_close(result.to_dense(), a)
        batch = identity(f"{spelled}[2,4,4]")(BATCH)
        assert_close(batch, torch.sparse_coo_tensor(batch.indices(), batch.values(), batch.shape).coalesce())
        assert_close(batch.to_dense(), BATCH)
    assert_close(identity("bf16[4,4]")(a), a.bfloat16())
    assert_close(identity("bf16[]")(torch.tensor(2).bfloat16()), torch.tensor(2).bfloat16())


@pytest.mark.parametrize(("tensor", "message"), [(a.to("meta"), "device meta"), (a.to_sparse(1), "hybrid")])
def test_refuses_what_it_cannot_read(tensor, message):
    with pytest.raises(openwork.Error, match=message):
        identity("f32[4,4]")(tensor)


class Gcn(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.drop = torch.nn.Linear(3, 16), torch.nn.Dropout()

    def forward(self, x, adj, scale=1.0):
        hidden = torch.sparse.mm(adj.coalesce(), self.drop(self.embed(x))) * scale
        return {"logits": torch.spmm(adj, hidden.relu()), "degrees": torch.sparse.sum(adj, 1).to_dense()}


def test_exports_a_module_without_expanding_its_sparse_example():
    nodes = 1_000_000  # Dense, 4 TB.
    adj = torch.sparse_coo_tensor([[0], [1]], [1.0], (nodes, nodes))
    module = Gcn()
    module.embed.eval()
    model = openwork.sparsify(module, example_inputs={"scale": 2.0, "adj": adj, "x": torch.zeros(nodes, 3)})
    assert (module.training, module.embed.training, module.drop.training) == (True, False, True)
    assert (model.input_names, model.output_names) == (("x", "adj"), ("logits", "degrees"))
    assert model.report()["densified"] == []
    assert "embed.weight" in str(model.explain())

    expected = module.eval()(x, a.to_sparse(), 2.0)
    with warnings.catch_warnings(action="error"):
        logits, degrees = model(x, a.to_sparse())
    assert_close(logits, expected["logits"])
    assert_close(degrees.to_dense(), expected["degrees"])


def test_finds_the_zeros_of_a_pruned_module_and_leaves_the_batch_open():
    from torch.nn.utils import prune

    module = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 3), torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten())
    module.append(prune.l1_unstructured(torch.nn.Linear(8, 64), "weight", 0.9))
    model = openwork.sparsify(module, example_inputs=torch.randn(1, 3, 8, 8))
    assert model.report()["sparse_ops"] > 0
    assert model.output_names == ("output",)
    assert type(module[-1].weight) is torch.Tensor
    images = torch.randn(5, 3, 11, 9)
    with warnings.catch_warnings(action="error"):
        assert_close(model(images), module(images))


class Branching(torch.nn.Module):
    def forward(self, pair):
        first, second = pair
        return first + second if first.shape[0] > 3 and first.shape[1] % 2 else first - second


def test_warns_of_sizes_for_which_the_module_takes_another_branch():
    model = openwork.sparsify(Branching(), example_inputs=([x, x],))
    assert model.input_names == ("pair.0", "pair.1")
    with warnings.catch_warnings(action="error"):
        assert_close(model(torch.ones(9, 5), torch.full((9, 5), 2)), torch.full((9, 5), 3.0))
    for shape, condition in ((2, 3), r"shape\[0\] >= 4"), ((4, 4), r"Mod\(pair.\d.shape\[1\], 2\)"):
        with pytest.warns(UserWarning, match=condition):
            model(torch.ones(shape), torch.ones(shape))


class DataDependent(torch.nn.Module):
    def forward(self, x):
        return x if x.sum() > 0 else -x


def test_says_why_a_module_cannot_be_exported():
    with pytest.raises(TypeError, match="needs example_inputs"):
        openwork.sparsify(Gcn())
    with pytest.raises(TypeError, match="'adj' is a ndarray"):
        openwork.sparsify(Gcn(), example_inputs=(x, A))
    with pytest.raises(openwork.Error, match="cannot export DataDependent: .*data-dependent"):
        openwork.sparsify(DataDependent(), example_inputs=x)
