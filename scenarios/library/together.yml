name: a row and the row that it references change in one batch
hazard: together
essential: true
steps:
  - run
  - repeat: {times: 7, steps: [together, run]}
