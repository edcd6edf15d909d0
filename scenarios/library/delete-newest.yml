name: the newest rows go, then the oldest, then all the rest
hazard: delete
steps:
  - run
  - repeat:
      times: 3
      steps:
        - delete: {row: latest}
        - run
  - insert
  - run
  - repeat:
      times: 2
      steps:
        - delete: {row: edge}
        - run
  - repeat: {times: 60, steps: [delete]}
  - run
  - insert
  - run
