name: a row comes before the one that it references
hazard: late
steps:
  - run
  - late: {by: parent}
  - run
  - insert: {source: parent}
  - run
  - late: {by: parent}
  - run
  - correct: {row: same}
  - run
  - insert: {source: parent}
  - run
