name: one row changes several times between two runs
hazard: correct
steps:
  - run
  - correct
  - correct: {row: same}
  - run
  - correct: {row: same}
  - correct: {row: same, value: previous}
  - run
  - insert
  - correct: {row: same}
  - run
  - correct: {row: earliest}
  - correct: {row: latest}
  - correct
  - run
  - correct: {value: all}
  - run
  - correct: {row: same, value: all}
  - run
  - correct: {row: edge}
  - run
