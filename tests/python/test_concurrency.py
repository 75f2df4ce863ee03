"""Threads, fork and Ctrl-C."""

import faulthandler
import multiprocessing
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import openwork
import pytest
import scipy.sparse
from models import GCN, PRODUCT, A, X, assert_gcn_logits, gcn_inputs
from numpy.testing import assert_array_equal

COUNT = b"""graph(n: i64[]) {
    total = Loop(n, true, f32[]{0}) graph(i: i64[], go: bool[], sum: f32[]) { return go, Add(sum, 1.0) }
    return total
}"""


def test_threads_share_a_model():
    model = openwork.sparsify(PRODUCT, {"a": "csr"}, threads=2)

    def work(thread):
        a = scipy.sparse.csr_array(A[: 1 + thread % 4] * thread)
        results = [model(a, X + i) for i in range(100)]
        assert model.report()["sparse_ops"] == 1
        for i, result in enumerate(results):
            assert_array_equal(result, a @ (X + i))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_runs_in_a_forked_child():
    model, inputs = openwork.sparsify(GCN / "model.onnx", {"adj": "csr"}, threads=2), gcn_inputs()
    assert_gcn_logits(model(**inputs))
    child = multiprocessing.get_context("fork").Process(target=lambda: assert_gcn_logits(model(**inputs)), daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_another_thread_runs_during_a_call_and_ctrl_c_ends_it():
    model = openwork.load(COUNT)
    assert model(3) == 3
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    # Were the GIL held or the signal unheard, the call would not end: this then ends the process.
    faulthandler.dump_traceback_later(60, exit=True)
    try:
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            model(2**62)
    finally:
        faulthandler.cancel_dump_traceback_later()
        signal.signal(signal.SIGINT, before)
    assert model(4) == 4
