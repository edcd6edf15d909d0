version: 1
name: daily_sales
sandbox: postgres
setup: schema.sql
key: [ordered_on, coupon]
ignore: [built_at]

# The result is the model's table, and the rebuild is the same model with --full-refresh.
incremental:
  dbt:
    select: ${MODEL:-daily_sales}

sources:
  raw.orders:
    delivery: in_place
    seed: orders.csv
    key: [order_id]
    event_time: ordered_on
    loaded_at: updated_at
    never: [delete, move]
