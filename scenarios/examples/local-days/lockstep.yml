version: 1
name: daily_rides
sandbox: postgres
setup: schema.sql
timezone: America/New_York
key: [day, station]

incremental:
  run: ${JOB:-jobs/sound.sql}
  result: daily_rides
rebuild:
  result: rebuild.sql

sources:
  rides:
    delivery: append
    seed: rides.csv
    key: [ride_id]
    event_time: started_at
    loaded_at: loaded_at
