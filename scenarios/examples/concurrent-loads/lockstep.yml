version: 1
name: points_by_member
sandbox: postgres
setup: schema.sql
key: [member]
also: [overlap]

incremental:
  run: ${JOB:-jobs/sound.sql}
  result: points_by_member
rebuild:
  result: rebuild.sql

sources:
  awards:
    delivery: append
    seed: awards.csv
    key: [award_id]
    loaded_at: loaded_at
    also: [straggler]
