version: 1
name: customer_history
sandbox: postgres
setup: schema.sql
key: [customer_id, valid_from]

incremental:
  run: ${JOB:-jobs/sound.sql}
  result: customer_history
rebuild:
  result: rebuild.sql

sources:
  customer_versions:
    delivery: versions
    seed: customers.csv
    key: [customer_id]
    event_time: effective_on
    change_id: change_id
    loaded_at: loaded_at
