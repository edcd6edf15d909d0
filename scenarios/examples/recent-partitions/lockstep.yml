version: 1
name: daily_sales
sandbox: postgres
setup: schema.sql
key: [order_date, store]
partition: order_date

incremental:
  run: ${JOB:-jobs/sound.sql}
  result: daily_sales
rebuild:
  result: rebuild.sql

sources:
  orders:
    delivery: in_place
    seed: orders.csv
    key: [order_id]
    event_time: order_date
    loaded_at: updated_at
    deleted: cancelled
