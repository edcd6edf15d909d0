name: rows of the first batch go or change, it is sent again, and their groups are touched
hazard: replay
steps:
  - run
  - delete: {row: earliest}
  - delete
  - replay: {batch: first}
  - run
  - repeat:
      times: 2
      steps:
        - correct
        - run
        - replay: {batch: first}
        - insert: {row: same, by: nothing}
        - run
