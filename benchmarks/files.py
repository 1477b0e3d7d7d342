"""How long `netmon.read` takes over a large file, against polars' own plain read of it, in CPU time."""

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

import netmon

TARGET = 2.0


def cpu_seconds(read: Callable[[Path], object], path: Path, repeats: int) -> float:
    spent = []
    for _ in range(repeats):
        began = time.process_time()
        read(path)
        spent.append(time.process_time() - began)
    return min(spent)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--signals", type=int, default=50)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "time": np.datetime64("2024-01-01", "ms") + 1000 * np.arange(options.rows),
            **{f"T{n} (°C)": rng.normal(50, 10, options.rows).round(4) for n in range(options.signals)},
        }
    )
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        csv, parquet = Path(folder, "plant.csv"), Path(folder, "plant.parquet")
        frame.write_csv(csv, datetime_format="%Y-%m-%d %H:%M:%S")
        frame.write_parquet(parquet)
        del frame
        for kind, path, plain in (("CSV", csv, pl.read_csv), ("Parquet", parquet, pl.read_parquet)):
            theirs, ours = (cpu_seconds(read, path, options.repeats) for read in (plain, netmon.read))
            results[kind] = {"polars_seconds": theirs, "netmon_seconds": ours, "ratio": ours / theirs}
            print(f"{kind:8} polars {theirs:5.2f} s   netmon {ours:5.2f} s   ratio {ours / theirs:.2f}")

    output = Path(__file__).parent / "results"
    output.mkdir(exist_ok=True)
    (output / "files.json").write_text(json.dumps(results, indent=2))
    if slow := [kind for kind, result in results.items() if result["ratio"] > TARGET]:
        raise SystemExit(f"above {TARGET:g} times the plain read: {', '.join(slow)}")


if __name__ == "__main__":
    main()
