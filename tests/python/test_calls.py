"""Calling a model with NumPy and SciPy arrays."""

import gc
import sys
import tracemalloc

import ml_dtypes
import numpy as np
import openwork
import pytest
import scipy.sparse
from models import PRODUCT, A, X, identity
from numpy.testing import assert_array_equal


@pytest.fixture(scope="module")
def product():
    return openwork.sparsify(PRODUCT, {"a": "csr"})


def test_takes_inputs_in_order_or_by_name(product):
    assert (product.input_names, product.output_names) == (("a", "x"), ("y",))
    for result in product(A, X), product(A, x=X), product(x=X, a=A):
        assert_array_equal(result, A @ X, strict=True)


def test_leaves_out_an_input_with_a_default_and_returns_several_outputs():
    model = openwork.load(b"graph(b: f32[] = f32[]{2}, self: f32[]) { return Add(self, b), Mul(self, b) }")
    assert model(self=3) == model(None, 3) == (5, 6)
    assert model(4, 3) == (7, 12)


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def unaligned(array):
    return np.frombuffer(b"." + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "x",
    [
        *(read_only(X), unaligned(X), np.asfortranarray(X), np.repeat(X, 2, 1)[:, ::2], X[::-1].copy()[::-1]),
        *(X.astype(dtype) for dtype in (">f4", ">i2", "f2", "f8", "u1", "q", "l", ml_dtypes.bfloat16)),
        *(X.tolist(), memoryview(X), np.ma.array(X), scipy.sparse.csc_array(X)),
    ],
)
def test_takes_any_dense_layout_and_type(product, x):
    assert_array_equal(product(A, x), A @ X, strict=True)


@pytest.mark.parametrize("declared", ["csr", "csc", "coo", "dense"])
@pytest.mark.parametrize("kind", ["array", "matrix"])
def test_takes_any_sparse_format(declared, kind):
    model = openwork.sparsify(PRODUCT, {"a": declared})
    for form in "csr", "csc", "coo", "bsr", "lil", "dok", "dia":
        assert_array_equal(model(getattr(scipy.sparse, f"{form}_{kind}")(A), X), A @ X, form)
    assert_array_equal(model(scipy.sparse.bsr_array(A, blocksize=(2, 4), dtype=np.float64), X), A @ X)


@pytest.mark.parametrize("index", [np.int32, np.int64])
def test_adds_duplicates_and_leaves_the_input_alone(product, index):
    data, columns = np.float32([1, 2, 3, 4, 5]), np.array([3, 1, 3, 2, 0], index)
    csr = scipy.sparse.csr_array((data, columns, np.array([0, 3, 3, 5], index)), shape=(3, 4))
    assert csr.indices.dtype == index
    expected = np.array([[0, 2, 0, 4], [0, 0, 0, 0], [5, 0, 4, 0]]) @ X
    assert_array_equal(product(csr, X), expected)
    assert_array_equal(product(csr.tocoo(), X), expected)
    assert csr.indices.tolist() == [3, 1, 3, 2, 0]


def test_takes_empty_inputs(product):
    assert_array_equal(product(scipy.sparse.csr_array((2, 4)), X), np.zeros((2, 3)))
    assert product(scipy.sparse.csr_array((0, 4)), X).shape == (0, 3)
    assert identity("csr<f32>[2,4]")(np.zeros((2, 4))).nnz == 0


def test_sees_an_input_that_was_changed_in_place(product):
    a, x = scipy.sparse.csr_array(A), X.copy()
    product(a, x)
    a.data[0], a.indices[0], x[0, 0] = 7, 0, 9
    assert_array_equal(product(a, x), a @ x)


def test_copies_no_array_whose_layout_fits(product):
    a, x = scipy.sparse.eye_array(100_000, dtype=np.float32, format="csr"), read_only(np.ones((100_000, 2), np.float32))
    product(a, x)
    tracemalloc.start()
    product(a, x)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < a.indices.nbytes / 10


def damaged(**arrays):
    matrix = scipy.sparse.csr_array(A)
    for name, array in arrays.items():
        setattr(matrix, name, np.array(array))
    return matrix


@pytest.mark.parametrize(
    ("args", "kwargs", "message"),
    [
        ((A,), {}, "input 'x' is missing"),
        ((A, X, X), {}, "3 inputs are given"),
        ((A, X), {"x": X}, "given twice"),
        ((A,), {"z": X}, "no input is named 'z'"),
        ((A, X[:3]), {}, "input 'x' has size 3"),
        ((A, np.zeros((1,) * 13)), {}, "input 'x': .*rank"),
        ((A, X.astype(complex)), {}, "input 'x': its elements are complex128"),
        ((A, X.astype(ml_dtypes.float8_e5m2)), {}, "input 'x': its elements are float8"),
        ((A, "text"), {}, "input 'x': its elements"),
        ((A, np.ma.masked_less(X, 3)), {}, "masked"),
        ((A, X.astype("f8") * 1e300), {}, "the model needs f32"),
        ((damaged(indices=[1, 3, 0, 4, 1]), X), {}, "input 'a': entry 3 has the column index 4"),
        ((damaged(indices=np.int32([-1, 3, 0, 3, 1])), X), {}, "input 'a': .*negative index"),
        ((damaged(indices=[1, 3]), X), {}, "2 indices for 5 values"),
        ((damaged(indptr=[0, 5]), X), {}, "its shape needs 5"),
        ((damaged(indptr=[0, 2, 2, 4, 99]), X), {}, "indptr ends at 99"),
    ],
)
def test_refuses_a_bad_input_and_goes_on(product, args, kwargs, message):
    with pytest.raises(openwork.Error, match=message):
        product(*args, **kwargs)
    assert_array_equal(product(A, X), A @ X)


def test_rounds_doubles_and_keeps_those_that_are_not_finite():
    doubles = np.array([0.1, 1e-300, -np.inf, 1 / 3, np.nan, 3.4028235e38])
    assert_array_equal(identity("f32[6]")(doubles), doubles.astype(np.float32), strict=True)


def test_keeps_to_max_memory():
    with pytest.raises(openwork.Error) as caught:
        openwork.load(PRODUCT, max_memory=1000)(np.ones((100, 1)), np.ones((1, 100)))
    assert caught.value.code == "limit"


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
@pytest.mark.parametrize("kind", ["array", "matrix"])
def test_gives_a_sparse_output_in_the_callers_kind(form, kind):
    model = openwork.sparsify(b"graph(a: f32[m,n]) { return Relu(a) }", [form])
    result = model(getattr(scipy.sparse, f"csr_{kind}")(A))
    assert type(result) is getattr(scipy.sparse, f"{form}_{kind}")
    assert_array_equal(result @ X, np.maximum(A, 0) @ X)


@pytest.mark.parametrize("spelled", ["csr<f32>", "csc<f32>", "coo<f32>", "bsr2x2<f32>"])
@pytest.mark.parametrize("dense", [A, np.stack([A, 0 * A, A.T])[:, :2], np.zeros((2, 2, 2, 4))])
def test_gives_back_each_format_and_rank(spelled, dense):
    assert_array_equal(identity(f"{spelled}{list(dense.shape)}")(dense).toarray(), dense)


def test_takes_a_sparse_array_of_any_rank():
    for dense in A[0], np.stack([A, A.T]):
        assert_array_equal(identity(f"f32{list(dense.shape)}")(scipy.sparse.coo_array(dense)), dense)


def test_gives_each_element_type():
    names = {"f16": "f2", "f64": "f8", "bool": "?", "bf16": "f4"}
    names |= {f"{kind}{8 * size}": f"{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8)}
    for name, dtype in names.items():
        assert_array_equal(identity(f"{name}[3]")([1, 0, 1]), np.array([1, 0, 1], dtype), strict=True)
    assert_array_equal(identity("bf16[]")(-1.5), np.array(-1.5, np.float32), strict=True)
    assert_array_equal(identity("csr<f16>[4,4]")(A).toarray(), A, strict=True)


def test_refuses_an_output_whose_absent_entries_are_not_zero():
    text = b"graph(a: csr<f32>[4,4]) { return sparse.WithValues(a, sparse.Values(a), fill=1) }"
    with pytest.raises(openwork.Error, match="1.0 for its absent entries"):
        openwork.load(text)(A)


def test_outputs_are_the_callers_own(tmp_path):
    text = b"graph(x: f32[4,3], a: f32[4,4]) { y = Neg(x) return p = x, q = y, r = y, s = f32[2]{5, 6}, t = Neg(a) }"
    openwork.sparsify(text, {"a": "csr"}).save(tmp_path / "model.ow")
    model, x, a = openwork.load(tmp_path / "model.ow"), X.copy(), scipy.sparse.csr_array(A)

    def arrays():
        *dense, sparse = model(x, a)
        return [*dense, sparse.data, sparse.indices, sparse.indptr]

    expected = [X, -X, -X, [5, 6], -a.data, a.indices.copy(), a.indptr.copy()]
    first = arrays()
    for i, array in enumerate(first):
        array[...] = 100 + i
    second = arrays()
    model = None
    gc.collect()
    for i, (old, new, value) in enumerate(zip(first, second, expected, strict=True)):
        assert_array_equal(old, 100 + i)
        assert_array_equal(new, value)


def test_keeps_no_reference_to_an_input(product):
    x = X.copy()
    before = sys.getrefcount(x)
    product(A, x)
    with pytest.raises(openwork.Error):
        product(x=x)
    gc.collect()
    assert sys.getrefcount(x) == before
