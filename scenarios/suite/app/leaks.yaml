name: Finished calls leave nothing behind
requires: [launched, calls]
steps:
  - exercise: leaks
