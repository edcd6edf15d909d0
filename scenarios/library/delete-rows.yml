name: rows go, and a group with them
hazard: delete
essential: true
steps:
  - run
  - delete
  - run
  - delete: {row: alone}
  - repeat:
      times: 20
      steps:
        - delete: {row: sibling}
  - run
  - insert: {row: same}
  - run
