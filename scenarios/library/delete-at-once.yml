name: a row changes and goes between two runs
hazard: delete
steps:
  - run
  - insert
  - delete: {row: same}
  - run
  - correct
  - delete: {row: same}
  - run
  - move
  - delete: {row: same}
  - run
  - delete
  - insert: {row: same}
  - run
  - insert: {value: new}
  - run
  - delete: {row: same}
  - run
