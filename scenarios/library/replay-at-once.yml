name: a batch is sent again before the job runs, and just after
hazard: replay
essential: true
steps:
  - run
  - insert
  - run
  - replay: {batch: last}
  - run
  - insert
  - replay: {batch: last}
  - run
