"""Totals by day and shop, from every batch."""
from pathlib import Path

import polars as pl

batches: list[Path] = sorted(Path("landing/sales").glob("*.parquet"))
if batches:
    totals = pl.read_parquet(batches).group_by("day", "shop").agg(pl.col("cents").sum())
    Path("full").mkdir(exist_ok=True)
    totals.write_parquet("full/totals.parquet")
