name: a group holds nothing but NULL in a column
hazard: "null"
steps:
  - run
  - repeat:
      each: nullable
      steps:
        - insert: {value: new, column: any}
        - correct: {row: same, value: nothing}
        - run
        - correct: {row: same}
        - run
        - correct: {row: same, value: nothing}
        - run
        - move: {row: same, column: any}
        - correct: {row: same, value: higher, column: any}
        - run
        - insert: {row: same, at: next}
        - run
        - delete: {row: same}
        - run
        - delete: {row: sibling}
        - run
        - insert: {row: alone, value: nothing, at: next}
        - run
        - replay: {batch: last}
        - tie: {row: same}
        - run
        - insert: {value: lone}
        - run
        - insert: {row: same, at: next}
        - run
