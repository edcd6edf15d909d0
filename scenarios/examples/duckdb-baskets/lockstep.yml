# Each basket's items as a list, kept in DuckDB.
version: 1
name: baskets
sandbox: duckdb
setup: schema.sql
key: [basket_id]
ignore: [loaded_at]

incremental:
  run: ${JOB:-jobs/sound.sql}
  result: baskets
rebuild:
  result: rebuild.sql

sources:
  scans:
    delivery: append
    seed: scans.csv
    key: [scan_id]
    event_time: scanned_at
    loaded_at: loaded_at
