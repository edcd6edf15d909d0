name: a batch of corrections and deletes is sent again
hazard: replay
steps:
  - replay: {batch: last}
  - run
  - correct
  - move
  - delete
  - replay: {batch: last}
  - run
  - correct
  - correct: {row: same}
  - move
  - delete
  - run
  - replay: {batch: last}
  - replay: {batch: last}
  - run
  - replay: {batch: last}
  - correct
  - insert
  - run
