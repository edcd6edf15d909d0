version: 1
name: daily_takings
sandbox: sqlite
setup: schema.sql
key: [day, method]
partition: day

incremental:
  run: ${JOB:-jobs/sound.sql}
  params: {ds: changed_days}
  result: daily_takings
rebuild:
  result: rebuild.sql

sources:
  payments:
    delivery: signed
    seed: payments.csv
    key: [payment_id]
    event_time: paid_at
    weight: weight
    change_id: change_id
