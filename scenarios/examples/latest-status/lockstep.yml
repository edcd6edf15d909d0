version: 1
name: latest_status
sandbox: postgres
setup: schema.sql
key: [customer_id]

incremental:
  run: ${JOB:-jobs/sound.sql}
  result: latest_status
rebuild:
  result: rebuild.sql

sources:
  status_changes:
    delivery: versions
    seed: statuses.csv
    key: [customer_id]
    change_id: change_id
    loaded_at: loaded_at
    deleted: erased
