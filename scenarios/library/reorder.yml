name: a lower change id arrives after a higher
hazard: reorder
essential: true
steps:
  - run
  - repeat:
      times: 4
      steps:
        - reorder: {hold: change}
        - run
        - insert
  - repeat:
      times: 4
      steps:
        - reorder: {hold: run}
        - run
        - run
        - insert
