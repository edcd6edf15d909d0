name: the job runs again on nothing new
hazard: rerun
essential: true
steps:
  - run
  - rerun
  - insert
  - correct
  - move
  - delete
  - run
  - rerun
