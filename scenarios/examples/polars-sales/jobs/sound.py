"""Works each day that a new batch touches out afresh, so a run that dies can simply be done again."""
import json
from pathlib import Path

import polars as pl

WATERMARK = Path("watermark.json")


def save_day(day: object, sales: pl.DataFrame) -> None:
    part = Path(f"out/totals/day={day}/part.parquet")
    part.parent.mkdir(parents=True, exist_ok=True)
    draft = part.with_name(".draft")
    sales.group_by("shop").agg(pl.col("cents").sum()).write_parquet(draft)
    draft.replace(part)


def save_watermark(batch: str) -> None:
    draft = WATERMARK.with_name(".watermark")
    draft.write_text(json.dumps(batch))
    draft.replace(WATERMARK)


done: str = json.loads(WATERMARK.read_text()) if WATERMARK.exists() else ""
batches = sorted(Path("landing/sales").glob("*.parquet"))
new = [path for path in batches if path.name > done]
if new:
    touched = pl.read_parquet(batches).join(pl.read_parquet(new), on="day", how="semi")
    for (day,), sales in touched.sort("day").group_by("day", maintain_order=True):
        save_day(day, sales)
    save_watermark(new[-1].name)
