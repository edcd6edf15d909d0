version: 1
name: daily_balances
sandbox: sqlite
setup: schema.sql
key: [account, day]

incremental:
  run: ${JOB:-jobs/sound.sql}
  result: daily_balances
rebuild:
  result: rebuild.sql

sources:
  postings:
    delivery: signed
    seed: postings.csv
    key: [posting_id]
    event_time: booked_on
    weight: weight
    change_id: change_id
