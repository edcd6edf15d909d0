name: a row arrives with each label that the catalog or the SQL knows, and then loses it
hazard: insert
steps:
  - run
  - repeat:
      each: choice
      steps:
        - insert
        - run
        - correct: {row: same}
        - run
