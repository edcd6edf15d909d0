name: a row is dated before what is loaded
hazard: late
essential: true
steps:
  - run
  - late: {by: 1s}
  - run
  - late: {by: limit}
  - run
  - late: {by: 1mo}
  - run
