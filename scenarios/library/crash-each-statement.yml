name: the job dies after each statement in turn, and is run again
hazard: crash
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
        - delete
        - crash
        - run
