# A MERGE into a partitioned Iceberg table, tested on Trino itself. SANDBOX_URL is trino://USER@HOST:PORT/CATALOG.
version: 1
name: iceberg_orders
sandbox: ${SANDBOX_URL}
sandbox_schema: lockstep
setup: schema.sql
key: [order_id]

incremental:
  run: ${JOB:-jobs/sound.sql}
  result: order_facts
rebuild:
  result: SELECT order_id, ordered_on, cents, updated_at FROM orders

sources:
  orders:
    delivery: in_place
    seed: orders.csv
    key: [order_id]
    event_time: ordered_on
    loaded_at: updated_at
    never: [delete]
