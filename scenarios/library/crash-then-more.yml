name: the job dies, and more changes come before it runs again
hazard: crash
steps:
  - crash
  - run
  - repeat:
      each: statement
      steps:
        - insert
        - move
        - correct
        - crash
        - correct: {row: same}
        - insert
        - insert
        - delete
        - run
