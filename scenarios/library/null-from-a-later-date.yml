name: NULL arrives in a column and leaves it, each time from a later date
hazard: "null"
steps:
  - run
  - repeat:
      each: nullable
      steps:
        - correct: {row: latest, at: next}
        - run
        - correct: {row: same, value: nothing, at: next}
        - run
        - correct: {row: same, at: next}
        - run
