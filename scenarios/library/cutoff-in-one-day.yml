name: rows of one time outgrow the rebuild's cut-off, and then the highest go
hazard: tie
steps:
  - run
  - insert: {row: newest, at: next}
  - repeat:
      each: rank
      steps:
        - tie: {row: same, value: higher}
  - run
  - correct: {row: highest, value: lower}
  - run
  - repeat:
      each: rank
      steps:
        - delete: {row: highest}
        - run
