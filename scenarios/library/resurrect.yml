name: a deleted key returns
hazard: resurrect
essential: true
steps:
  - run
  - delete
  - run
  - resurrect
  - run
  - delete
  - resurrect
  - run
  - delete: {row: same}
  - run
  - resurrect: {value: same}
  - run
