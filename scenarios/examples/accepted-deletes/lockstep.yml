version: 1
name: contacts
sandbox: sqlite
setup: schema.sql
key: [account_id]

incremental:
  run: ${JOB:-jobs/sound.sql}
  result: contacts
rebuild:
  result: rebuild.sql

sources:
  accounts:
    delivery: in_place
    seed: accounts.csv
    key: [account_id]
    loaded_at: updated_at

# Unlike `never: [delete]`, this still sends deletes and prints what they do.
accept:
  - hazard: delete
    cause: leftover row
    reason: A deleted account leaves no stamp to read. The monthly rebuild clears it.
    expires: 2099-12-31
