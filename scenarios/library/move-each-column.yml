name: a row changes each of its groups in turn
hazard: move
essential: true
steps:
  - run
  - repeat:
      each: grouping
      steps:
        - move
        - run
        - move: {row: same, value: new}
        - run
        - move: {row: alone, value: other}
        - run
