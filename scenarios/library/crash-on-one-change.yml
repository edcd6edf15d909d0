# In a mixed batch, another change may touch the group that this one leaves, and so mend it.
name: the job dies after each statement in turn, while a lone row leaves its group
hazard: crash
steps:
  - run
  - repeat:
      each: statement
      steps: [move, crash, run]
  - repeat:
      each: statement
      steps:
        - insert: {row: sibling}
        - run
        - delete: {row: same}
        - crash
        - run
