name: the first run finds the sources empty
hazard: insert
essential: true
steps:
  - run
  - seed
  - run
  - insert
  - run
