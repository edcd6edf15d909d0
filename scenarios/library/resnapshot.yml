name: every live row is sent again under new ids
hazard: resnapshot
essential: true
steps:
  - run
  - resnapshot
  - run
  - correct
  - move
  - delete
  - resnapshot
  - run
  - resnapshot
  - correct
  - delete
  - run
