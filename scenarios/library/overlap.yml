name: a second run starts at each point of the first
hazard: overlap
essential: true
steps:
  - run
  - repeat:
      each: statement
      steps:
        - insert
        - insert: {value: new}
        - correct
        - move
        - overlap
        - run
