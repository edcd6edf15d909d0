name: each value is corrected in turn
hazard: correct
essential: true
steps:
  - run
  - repeat:
      each: value
      steps:
        - correct
        - run
        - correct: {row: same, value: previous}
        - run
