name: a row commits after a later one has been read
hazard: straggler
essential: true
steps:
  - run
  - straggler
  - run
  - run
  - straggler: {row: sibling}
  - correct
  - run
  - insert
  - run
