name: a row takes each label, changes under it, and is deleted
hazard: correct
steps:
  - run
  - repeat:
      each: choice
      steps:
        - correct
        - run
        - move: {row: same, column: any}
        - correct: {row: same, value: higher, column: any}
        - run
        - delete: {row: same}
        - insert: {column: any}
        - run
