name: a row changes its source key
hazard: rekey
essential: true
steps:
  - run
  - rekey
  - run
  - rekey: {row: same}
  - correct: {row: same}
  - run
  - rekey: {row: alone}
  - run
  - repeat: {times: 3, steps: [rekey, run]}
