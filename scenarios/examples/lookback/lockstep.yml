version: 1
name: daily_spend
sandbox: sqlite
setup: schema.sql
key: [day, campaign]
ignore: [refreshed_at]

incremental:
  run: ${JOB:-jobs/sound.sql}
  result: daily_spend
rebuild:
  result: rebuild.sql

sources:
  ad_spend:
    delivery: in_place
    seed: ad_spend.csv
    seed_dates: relative
    key: [spend_id]
    event_time: day
    # The ad network restates the last three days and nothing older.
    within: {late: 3d, correct: 3d, move: 3d, delete: 3d}
