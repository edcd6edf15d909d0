name: an old batch is sent again, after its rows have changed or gone
hazard: replay
essential: true
steps:
  - run
  - correct
  - run
  - correct: {row: same}
  - move
  - delete
  - insert: {at: month_start}
  - run
  - replay: {batch: first}
  - run
  - replay: {batch: second}
  - run
