"""How long `netmon.read` takes over a large file, against polars' own plain read of it, in CPU time."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from support.measure import least_seconds, table

import netmon

TARGET = 2.0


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
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        csv, parquet = Path(folder, "plant.csv"), Path(folder, "plant.parquet")
        frame.write_csv(csv, datetime_format="%Y-%m-%d %H:%M:%S")
        frame.write_parquet(parquet)
        del frame
        for kind, path, plain in (("CSV", csv, pl.read_csv), ("Parquet", parquet, pl.read_parquet)):
            theirs, ours = (least_seconds(read, path, repeats=options.repeats) for read in (plain, netmon.read))
            rows.append((kind, theirs, ours, ours / theirs))

    table("CPU seconds", ["File", "polars' plain read", "netmon.read", "Ratio"], rows)
    if slow := [kind for kind, *_, ratio in rows if ratio > TARGET]:
        raise SystemExit(f"above {TARGET:g} times the plain read: {', '.join(slow)}")


if __name__ == "__main__":
    main()
