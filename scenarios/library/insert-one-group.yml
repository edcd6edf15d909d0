name: one new group grows, a row at a time
hazard: insert
steps:
  - run
  - insert: {value: new}
  - run
  - repeat:
      times: 5
      steps:
        - insert: {row: same, at: next}
        - run
  - repeat:
      times: 4
      steps:
        - insert: {row: same, value: same}
        - run
  - insert: {row: same, value: opposite, at: next}
  - run
