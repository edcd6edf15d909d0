name: NULL arrives in each column, twice, and leaves again
hazard: "null"
essential: true
steps:
  - run
  - repeat:
      each: nullable
      steps:
        - tie: {row: latest, value: nothing}
        - insert: {row: latest, value: nothing, at: next}
        - run
        - tie: {row: same, value: same}
        - insert: {row: same, value: same, at: next}
        - tie: {row: same, value: same}
        - replay: {batch: last}
        - run
        - correct: {row: same}
        - run
        - correct: {value: nothing}
        - run
