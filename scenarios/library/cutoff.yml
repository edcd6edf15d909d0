name: a group outgrows the rebuild's cut-off, as of a top ten, and falls below it again
hazard: insert
steps:
  - run
  - insert: {row: newest, at: next}
  - repeat:
      each: rank
      steps:
        - insert: {row: same, value: higher, at: next}
  - run
  - insert: {row: same, value: higher, at: next}
  - run
  - correct: {row: oldest, value: higher}
  - run
  - correct: {row: highest, value: lower}
  - run
  - move: {row: highest}
  - run
  - repeat:
      each: rank
      steps:
        - delete: {row: highest}
        - run
