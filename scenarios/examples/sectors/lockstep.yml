version: 1
name: companies_by_sector
sandbox: sqlite
setup: schema.sql
key: [sector]

incremental:
  run: ${JOB:-jobs/sound.sql}
  result: companies_by_sector
rebuild:
  result: SELECT "GICS Sector" AS sector, count(*) AS companies FROM companies WHERE NOT removed GROUP BY 1

sources:
  companies:
    delivery: in_place
    key: [Symbol]
    loaded_at: updated_at
    deleted: removed
