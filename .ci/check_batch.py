"""Checks that one batch finds every model of the oracle corpus, refuses the invalid ones and finishes the rest.

check_batch.py OPENWORK ORACLE_FOLDER
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any


def batch(openwork: str, *arguments: str | Path) -> tuple[int, Any]:
    ended = subprocess.run([openwork, "batch", "--json", *arguments], check=False, capture_output=True, text=True)
    if not ended.stdout:
        sys.exit(ended.stderr)
    return ended.returncode, json.loads(ended.stdout)


def main(openwork: str, oracle: Path) -> None:
    cases = {}
    for path in sorted(oracle.glob("*/*/case.json")):
        case = json.loads(path.read_text())
        if "model" in case:
            cases[str(path.parent / case["model"])] = case

    with tempfile.TemporaryDirectory() as work:
        status, result = batch(openwork, oracle, "--output-dir", work)
        rows = {row["model"]: row for row in result["models"]}
        faults = [f"{model}: found or passed over by mistake" for model in rows.keys() ^ cases.keys()]
        faults += [f"the status is {status}"] if status != 1 else []

        # Some files do not say what shapes their inputs have. A manifest does.
        shapeless = [model for model, row in rows.items() if "add --shape" in row.get("error", "")]
        manifest = Path(work, "manifest.json")
        entries = [{"model": model, "shape": cases[model]["flags"][1::2]} for model in shapeless]
        manifest.write_text(json.dumps({"output-dir": "shaped", "models": entries}))
        rows |= {row["model"]: row for row in batch(openwork, manifest)[1]["models"]}

    for model in rows.keys() & cases.keys():
        row, case = rows[model], cases[model]
        # The other refusals are of a case's flags for sparsify, which the batch was not given.
        refusal = case.get("refuse") if "sparsify" not in case else None
        if not (refusal in row.get("error", "") if refusal else row["status"] == "done"):
            faults.append(f"{model}: {row.get('error', 'was not refused')}")
    if faults:
        sys.exit("\n".join(sorted(faults)))
    print(f"batch: {len(rows)} models, each finished or refused as it should be")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]).resolve())
