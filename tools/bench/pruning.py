#!/usr/bin/env python3
"""Prunes MiniLM in several ways, and prints how close its sentence embeddings stay, as in docs/pruning.md.

    pruning.py build/openwork build/minilm

It downloads the model into the folder. The first sentences of sentences.txt, up to 1,000 tokens, calibrate; the last
40 are measured, with ONNX Runtime. Needs numpy, onnxruntime, tokenizers and huggingface_hub.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

Batch = dict[str, NDArray[np.int64]]

CALIBRATION_TOKENS = 1000
HELD_OUT = 40
CASES = ("--prune 0.3", "--prune 0.5", "--prune 0.7", "--prune 0.9", "--pattern 2:4", "--prune 0.5 --pattern 4x1")


def fetch(name: str, folder: Path) -> Path:
    if not (folder / name).exists():
        hf_hub_download("Xenova/all-MiniLM-L6-v2", name, local_dir=folder)
    return folder / name


def encode(tokenizer: Tokenizer, sentences: list[str]) -> Batch:
    encodings = tokenizer.encode_batch(sentences)
    ids = np.array([encoding.ids for encoding in encodings], np.int64)
    mask = np.array([encoding.attention_mask for encoding in encodings], np.int64)
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


def save(path: Path, batch: Batch) -> Path:
    np.savez(path, allow_pickle=False, **batch)
    return path


def embed(model: Path, batch: Batch) -> NDArray[np.float64]:
    """The mean of each sentence's tokens, at length 1."""
    (states,) = onnxruntime.InferenceSession(model).run(None, batch)
    sums = (states * batch["attention_mask"][..., None]).sum(axis=1)
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True), np.float64)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("openwork", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--case", action="append", help="options of sparsify, in place of the usual ones")
    options = parser.parse_args()

    model = fetch("onnx/model.onnx", options.folder)
    tokenizer = Tokenizer.from_file(str(fetch("tokenizer.json", options.folder)))
    tokenizer.enable_padding()
    sentences = Path(__file__).with_name("sentences.txt").read_text().splitlines()
    seen, unseen = encode(tokenizer, sentences[:-HELD_OUT]), encode(tokenizer, sentences[-HELD_OUT:])
    fit = seen["attention_mask"].sum(axis=1).cumsum() <= CALIBRATION_TOKENS
    seen = {name: array[fit] for name, array in seen.items()}
    print(f"Calibration: {fit.sum()} sentences, {seen['attention_mask'].sum()} tokens.\n")
    dense = embed(model, unseen)

    print("| Options | Weights | Method | Sentence cosine | Token cosine | Seconds |\n|" + " --- |" * 6)
    with tempfile.TemporaryDirectory() as scratch:
        pruned = Path(scratch, "pruned.onnx")
        command = [options.openwork, "sparsify", model, "--json", "--dense-weights", "-o", pruned]
        command += ["--prune-only", "encoder.*", "--samples", save(Path(scratch, "unseen.npz"), unseen)]
        calibrated = ["--calibration", str(save(Path(scratch, "seen.npz"), seen))]
        for case in options.case or CASES:
            for extra in ([], calibrated):
                start = time.monotonic()
                output = subprocess.run([*command, *case.split(), *extra], check=True, stdout=subprocess.PIPE).stdout
                seconds = time.monotonic() - start
                pruning = json.loads(output)["pruning"]
                methods = [weight["method"] for weight in pruning["weights"] if weight["method"]]
                cosine = (embed(pruned, unseen) * dense).sum(axis=1).mean()
                print(
                    f"| `{case}` | {len(methods)} | {', '.join(sorted(set(methods)))} | {cosine:.3f} "
                    f"| {pruning['drift']['cosine']:.3f} | {seconds:.1f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
