name: a group grows, and then loses its highest row again and again until it is empty
hazard: delete
steps:
  - repeat:
      times: 5
      steps:
        - insert: {row: newest, value: lower, at: next}
  - run
  - repeat:
      times: 12
      steps:
        - delete: {row: highest}
        - run
