name: rows change after an old batch was sent again
hazard: replay
steps:
  - run
  - correct
  - move
  - run
  - replay: {batch: first}
  - run
  - correct: {row: sibling}
  - insert: {row: sibling}
  - run
  - delete
  - replay: {batch: first}
  - run
  - repeat: {times: 4, steps: [correct, move, insert]}
  - run
