name: a row is dated in the future, and ordinary ones follow
hazard: future
essential: true
steps:
  - run
  - future: {by: 2d}
  - run
  - insert
  - run
  - future: {by: 400d}
  - run
  - correct: {row: same}
  - insert
  - run
