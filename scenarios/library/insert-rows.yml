name: new rows arrive, in old groups and in new ones
hazard: insert
essential: true
steps:
  - run
  - insert: {row: sibling, at: next}
  - run
  - insert: {value: new}
  - run
  - insert: {row: same, at: next}
  - insert
  - insert
  - run
  - insert: {row: same, value: higher, at: next}
  - insert: {row: same, value: lower, at: next}
  - run
