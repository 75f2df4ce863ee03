"""NumPy, SciPy and PyTorch tensors as the library's arrays, and back. Arrays are shared where their layout fits."""

import math
import sys
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._error import Error

if TYPE_CHECKING:
    from . import _native

Array: TypeAlias = NDArray[Any]

# OwFormat and OwDtype. NumPy has no bfloat16, so that travels as its bits.
DENSE, CSR, CSC, COO, BSR = range(5)
BF16 = 16
NUMPY_TYPES: dict[int, np.dtype[Any]] = {
    code: np.dtype(name)
    for code, name in enumerate([None, "f4", "u1", "i1", "u2", "i2", "i4", "i8", None, "?", "f2", "f8", "u4", "u8"])
    if name
}
CODES = {(dtype.kind, dtype.itemsize): code for code, dtype in NUMPY_TYPES.items()}


class Parts(NamedTuple):
    """An OwView. The indices of a COO tensor have a row for each axis, and all other arrays of a sparse one are flat."""

    dtype: int
    format: int
    shape: tuple[int, ...]
    block: tuple[int, int]
    data: Array
    indptr: Array | None
    indices: Array | None


def _is_torch(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def _is_scipy(value: object) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(value)


def _count_lines(form: int, shape: tuple[int, ...], block: tuple[int, int]) -> int:
    """The rows, columns or rows of blocks that `indptr` divides the entries into."""
    return math.prod(shape[:-2]) * (shape[-1] if form == CSC else shape[-2] // (block[0] if form == BSR else 1))


def _count_indices(form: int, rank: int, block: tuple[int, int], count: int) -> int:
    return count * rank if form == COO else count // math.prod(block) if form == BSR else count


# Inputs


def read_inputs(inputs: list[tuple[str, Any]]) -> "list[_native.Input]":
    sample = []
    for name, value in inputs:
        try:
            sample.append((name, _read(value)))
        except (TypeError, ValueError) as error:
            raise Error(f"input '{name}': {error}", "argument") from None
    return sample


def _read(value: Any) -> Parts:
    if type(value) is not np.ndarray:
        if _is_torch(value):
            return _read_torch(value)
        if _is_scipy(value):
            return _read_scipy(value)
        if hasattr(value, "mask") and np.ma.is_masked(value):
            raise TypeError("it has masked elements; give its filled() or a sparse array")
    dtype, data = _read_elements(value)
    return Parts(dtype, DENSE, data.shape, (0, 0), data, None, None)


def _fit(array: Array) -> Array:
    """The array in row-major order, aligned, and in this machine's byte order."""
    if array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative:
        return array
    return array.astype(array.dtype.newbyteorder("="), order="C")


def _read_elements(values: Any) -> tuple[int, Array]:
    if _is_torch(values):
        torch = sys.modules["torch"]
        if values.dtype == torch.bfloat16:
            return BF16, _fit(values.resolve_neg().view(torch.int16).numpy())
        values = values.numpy(force=True)
    array = np.asarray(values)
    code = CODES.get((array.dtype.kind, array.dtype.itemsize))
    if code is not None and array.dtype.isbuiltin != 2:  # 2 is a type of another package.
        return code, _fit(array)
    if array.dtype.name == "bfloat16":
        return BF16, _fit(array).view(np.uint16)
    raise TypeError(f"its elements are {array.dtype}, and not real numbers of up to 64 bits or bools")


def _read_indices(indices: Any) -> Array:
    array = np.asarray(indices)
    if array.dtype.kind not in "iu":
        raise TypeError(f"its indices are {array.dtype}, and not integers")
    # To the library, narrower ones have no sign.
    return _fit(array if array.itemsize >= 4 else array.astype(np.int32))


def _make_sparse(form: int, shape: tuple[int, ...], values: Any, indptr: Any, indices: Any) -> Parts:
    """Checks the lengths of the arrays, which the library cannot see. It checks what is in them."""
    dtype, data = _read_elements(values)
    block = (data.shape[-2], data.shape[-1]) if form == BSR else (0, 0)
    indices = _read_indices(indices)
    if form == BSR and 0 in block:
        raise ValueError("its blocks are empty")
    if indices.size != _count_indices(form, len(shape), block, data.size):
        raise ValueError(f"it has {indices.size} indices for {data.size} values")
    if form != COO:
        indptr = _read_indices(indptr)
        if indptr.size != (needed := _count_lines(form, shape, block) + 1):
            raise ValueError(f"its indptr has {indptr.size} elements, but its shape needs {needed}")
    return Parts(dtype, form, shape, block, data, indptr, indices)


def _read_scipy(matrix: Any) -> Parts:
    if matrix.format == "coo" or matrix.ndim != 2:
        matrix = matrix.tocoo()
        coords = matrix.coords if hasattr(matrix, "coords") else (matrix.row, matrix.col)
        return _make_sparse(COO, matrix.shape, matrix.data, None, np.stack(coords))
    if matrix.format not in ("csr", "csc", "bsr"):
        matrix = matrix.tocsr()
    form = {"csr": CSR, "csc": CSC, "bsr": BSR}[matrix.format]
    used = slice(int(matrix.indptr[-1]) if len(matrix.indptr) else 0)  # SciPy allows spare room at the end.
    return _make_sparse(form, matrix.shape, matrix.data[used], matrix.indptr, matrix.indices[used])


def _read_torch(tensor: Any) -> Parts:
    torch = sys.modules["torch"]
    if not tensor.is_cpu:
        raise ValueError(f"it is on the device {tensor.device}; give its cpu()")
    if tensor.is_nested or tensor.is_quantized or tensor.is_mkldnn:
        raise TypeError("it is a nested, quantized or MKL-DNN tensor; give a plain or a sparse one")
    tensor, shape = tensor.detach(), tuple(tensor.shape)
    if tensor.layout == torch.strided:
        dtype, data = _read_elements(tensor)
        return Parts(dtype, DENSE, shape, (0, 0), data, None, None)
    if tensor.dense_dim():
        raise ValueError("it is a hybrid tensor, whose values are tensors; make all of its axes sparse, or none")
    if tensor.layout == torch.sparse_bsc:
        tensor = tensor.to_sparse_coo()
    if tensor.layout == torch.sparse_coo:
        return _make_sparse(COO, shape, tensor._values(), None, tensor._indices())
    if tensor.layout == torch.sparse_csc:
        return _make_sparse(CSC, shape, tensor.values(), _join_batches(tensor.ccol_indices()), tensor.row_indices())
    form = CSR if tensor.layout == torch.sparse_csr else BSR
    return _make_sparse(form, shape, tensor.values(), _join_batches(tensor.crow_indices()), tensor.col_indices())


def _join_batches(tensor: Any) -> Array:
    """PyTorch has an indptr for each matrix of a batch, and the library one that runs through them all."""
    indptr: Array = tensor.numpy()
    if indptr.ndim == 1:
        return indptr
    return np.concatenate([[0], np.cumsum(np.diff(indptr), dtype=np.int64)])


# Outputs


class _Memory:
    """Shows NumPy an array of the library's, and keeps it alive."""

    def __init__(self, owner: object, address: int, dtype: np.dtype[Any], count: int) -> None:
        self.owner = owner
        self.__array_interface__ = {"version": 3, "data": (address, False), "typestr": dtype.str, "shape": (count,)}


def _view(owner: object, address: int, dtype: np.dtype[Any], count: int) -> Array:
    return np.asarray(_Memory(owner, address, dtype, count)) if count else np.empty(0, dtype)


def _view_indices(owner: object, array: tuple[int, int], count: int, largest: int) -> Array:
    """SciPy and PyTorch want a sign, and 32 bits at least."""
    address, width = array
    indices = _view(owner, address, np.dtype(f"u{width or 8}"), count)
    if width == 8 or (width == 4 and largest < 2**31):
        return indices.view(f"i{width}")
    return indices.astype(np.int64)


def _unpack(output: "_native.Output") -> Parts:
    owner, dtype, form, shape, block, fill, count, address, indptr_array, indices_array = output
    data = _view(owner, address, np.dtype(np.uint16) if dtype == BF16 else NUMPY_TYPES[dtype], count)
    if form == DENSE:
        return Parts(dtype, DENSE, shape, block, data.reshape(shape), None, None)
    if fill != 0:
        raise Error(
            f"an output is sparse with {fill} for its absent entries, which neither SciPy nor PyTorch can say; "
            "sparsify the model with dense_outputs=True",
            "unsupported",
        )
    largest = max(count, *shape)
    indices = _view_indices(owner, indices_array, _count_indices(form, len(shape), block, count), largest)
    if form == COO:
        return Parts(dtype, COO, shape, block, data, None, indices.reshape(len(shape), count))
    indptr = _view_indices(owner, indptr_array, _count_lines(form, shape, block) + 1, largest)
    if len(shape) > 2:
        return _batch_to_coo(Parts(dtype, form, shape, block, data, indptr, indices), indptr, indices)
    common = np.promote_types(indptr.dtype, indices.dtype)
    data = data.reshape(-1, *block) if form == BSR else data
    return Parts(dtype, form, shape, block, data, indptr.astype(common, copy=False), indices.astype(common, copy=False))


def _batch_to_coo(parts: Parts, indptr: Array, indices: Array) -> Parts:
    """SciPy compresses no batch of matrices, and PyTorch only one whose matrices have as many entries each."""
    *batch, rows, columns = parts.shape
    major, minor = np.repeat(np.arange(len(indptr) - 1), np.diff(indptr)), indices.astype(np.int64)
    if parts.format == BSR:
        row_in_block, column_in_block = np.indices(parts.block).reshape(2, -1)
        major = (major[:, None] * parts.block[0] + row_in_block).ravel()
        minor = (minor[:, None] * parts.block[1] + column_in_block).ravel()
    *matrix, line = np.unravel_index(major, (*batch, columns if parts.format == CSC else rows))
    coords = np.stack([*matrix, minor, line] if parts.format == CSC else [*matrix, line, minor])
    order = slice(None) if parts.format == CSR else np.lexsort(coords[::-1])
    return parts._replace(format=COO, data=parts.data[order], indptr=None, indices=coords[:, order])


def wrap_outputs(outputs: "list[_native.Output]", inputs: list[Any]) -> tuple[Any, ...]:
    """The outputs as objects of the same kind as the inputs."""
    if any(map(_is_torch, inputs)):
        return tuple(_to_torch(_unpack(output)) for output in outputs)
    return tuple(_to_numpy(_unpack(output), inputs) for output in outputs)


def _to_numpy(parts: Parts, inputs: list[Any]) -> Any:
    data = parts.data
    if parts.dtype == BF16:
        data = np.asarray(data.astype(np.uint32) << np.uint32(16)).view(np.float32)
    if parts.indices is None:
        return data
    try:
        from scipy import sparse
    except ImportError:
        raise Error(
            "an output is sparse; install SciPy, or sparsify the model with dense_outputs=True", "unsupported"
        ) from None
    if data.dtype == np.float16:  # SciPy has none.
        data = data.astype(np.float32)
    matrices = len(parts.shape) == 2 and any(isinstance(value, sparse.spmatrix) for value in inputs)
    name = {CSR: "csr", CSC: "csc", COO: "coo", BSR: "bsr"}[parts.format] + ("_matrix" if matrices else "_array")
    arrays = (data, tuple(parts.indices)) if parts.format == COO else (data, parts.indices, parts.indptr)
    result = getattr(sparse, name)(arrays, shape=parts.shape)
    result.has_canonical_format = True
    return result


def _to_torch(parts: Parts) -> Any:
    torch = sys.modules["torch"]
    data = torch.from_numpy(parts.data)
    if parts.dtype == BF16:
        data = data.view(torch.bfloat16)
    if parts.format == DENSE:
        return data
    indices = torch.from_numpy(parts.indices)
    if parts.format == COO:
        return torch.sparse_coo_tensor(indices.long(), data, parts.shape, is_coalesced=True, check_invariants=False)
    layout = {CSR: torch.sparse_csr, CSC: torch.sparse_csc, BSR: torch.sparse_bsr}[parts.format]
    indptr = torch.from_numpy(parts.indptr)
    return torch.sparse_compressed_tensor(indptr, indices, data, parts.shape, layout=layout, check_invariants=False)
