name: the highest values of a group fall one after another, and the lowest rise
hazard: correct
steps:
  - run
  - repeat:
      times: 5
      steps:
        - correct: {row: highest, value: lower}
        - run
  - repeat:
      times: 4
      steps:
        - correct: {row: lowest, value: higher}
        - run
  - correct: {row: alone, value: opposite}
  - run
  - correct: {row: same}
  - run
