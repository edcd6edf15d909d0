"""Adds new batches to each day's file, then saves the watermark. A run that dies in between adds them again."""
import json
from pathlib import Path

import polars as pl

WATERMARK = Path("watermark.json")


def save_day(day: object, sales: pl.DataFrame) -> None:
    part = Path(f"out/totals/day={day}/part.parquet")
    totals = sales.select("shop", "cents")
    if part.exists():
        totals = pl.concat([pl.read_parquet(part), totals])
    part.parent.mkdir(parents=True, exist_ok=True)
    draft = part.with_name(".draft")
    totals.group_by("shop").agg(pl.col("cents").sum()).write_parquet(draft)
    draft.replace(part)


def save_watermark(batch: str) -> None:
    draft = WATERMARK.with_name(".watermark")
    draft.write_text(json.dumps(batch))
    draft.replace(WATERMARK)


done: str = json.loads(WATERMARK.read_text()) if WATERMARK.exists() else ""
new = sorted(path for path in Path("landing/sales").glob("*.parquet") if path.name > done)
if new:
    for (day,), sales in pl.read_parquet(new).sort("day").group_by("day", maintain_order=True):
        save_day(day, sales)
    save_watermark(new[-1].name)
