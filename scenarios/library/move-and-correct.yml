name: one update changes every column of a row
hazard: move
steps:
  - run
  - repeat:
      times: 3
      steps:
        - move: {value: all}
        - run
        - move: {row: same, value: all}
        - run
