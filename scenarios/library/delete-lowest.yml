name: a group grows, and then loses its lowest row again and again until it is empty
hazard: delete
steps:
  - repeat:
      times: 3
      steps:
        - insert: {row: newest, value: higher, at: next}
  - run
  - repeat:
      times: 8
      steps:
        - delete: {row: lowest}
        - run
