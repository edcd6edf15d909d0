name: a row moves on, and back
hazard: move
steps:
  - run
  - move
  - run
  - move: {row: same}
  - run
  - move: {row: same, value: previous}
  - run
  - move
  - move: {row: same}
  - run
  - move
  - move: {row: same, value: previous}
  - run
  - insert
  - move: {row: same}
  - run
  - move
  - move
  - move
  - run
  - repeat:
      times: 4
      steps:
        - move: {row: highest}
        - run
