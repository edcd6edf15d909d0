# A seed, a snapshot and two incremental models. Their names, keys and order come from dbt's manifest.
version: 1
name: rentals
sandbox: duckdb
setup: schema.sql

incremental:
  dbt:
    select: +bike_usage

sources:
  raw.bikes:
    delivery: in_place
    key: [bike_id]
    loaded_at: updated_at
    values: {model: [city, cargo]}
  raw.rides:
    delivery: in_place
    key: [ride_id]
    event_time: started_at
    references: {bike_id: raw.bikes}
    within: {late: 1d, correct: 1d, delete: 1d}
    never: [move, replay]
