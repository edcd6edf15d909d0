name: a row shares the newest event time, or everything but its key
hazard: tie
essential: true
steps:
  - run
  - tie: {row: latest}
  - run
  - tie: {row: latest, value: same}
  - run
