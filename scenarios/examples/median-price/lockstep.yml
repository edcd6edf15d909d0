version: 1
name: median_prices
sandbox: sqlite
setup: schema.sql
key: [town]

incremental:
  run: ${JOB:-jobs/sound.sql}
  result: median_prices
rebuild:
  result: rebuild.sql

sources:
  listings:
    delivery: in_place
    seed: listings.csv
    key: [listing_id]
    loaded_at: updated_at
    deleted: withdrawn
