# A Polars job that adds each new batch of sales to daily totals, in partitioned Parquet. It needs python3 with polars.
version: 1
name: polars_sales
sandbox: files
key: [day, shop]
partition: day

incremental:
  command: python3 ${JOB:-jobs/sound.py}
  result: out/totals
rebuild:
  command: python3 rebuild.py
  result: full/totals.parquet
state: [watermark.json]

sources:
  sales:
    folder: landing/sales
    format: parquet
    delivery: append
    seed: sales.csv
    key: [sale_id]
    event_time: day
    never: [replay] # the tills send each batch once
