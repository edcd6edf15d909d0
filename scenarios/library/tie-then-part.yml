name: two equal rows arrive, and one of them changes or goes
hazard: tie
steps:
  - run
  - insert: {value: higher}
  - tie: {row: same, value: same}
  - run
  - delete: {row: same}
  - run
  - insert: {value: lower}
  - run
  - tie: {row: same, value: same}
  - run
  - correct: {row: same}
  - run
  - tie: {value: same, by: nothing}
  - run
  - move: {row: same}
  - run
  - insert
  - tie: {row: same, value: same}
  - tie: {row: same, value: same}
  - run
  - repeat:
      each: column
      steps:
        - tie: {row: latest}
        - run
