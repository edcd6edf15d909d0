version: 1
name: accounts
sandbox: sqlite
setup: schema.sql
key: [account_id]

incremental:
  run: ${JOB:-jobs/sound.sql}
  result: accounts
rebuild:
  result: rebuild.sql

sources:
  account_feed:
    delivery: versions
    seed: accounts.csv
    key: [account_id]
    change_id: lsn
    op: {column: op, insert: c, update: u, delete: d, snapshot: r}
    delete_image: key_only
    also: [reorder, resnapshot, resurrect]
