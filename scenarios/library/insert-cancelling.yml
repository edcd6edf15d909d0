name: two rows of one group and time cancel out, and go in one batch
hazard: insert
steps:
  - run
  - repeat:
      each: value
      steps:
        - insert: {row: latest, at: next, column: any}
        - run
        - insert: {row: same, value: opposite, by: nothing}
        - run
        - replay: {batch: last}
        - run
  - insert: {row: highest}
  - tie: {row: same}
  - run
  - replay: {batch: last}
  - run
  - delete: {row: same}
  - delete: {row: sibling}
  - run
