name: What the tools create can be read, changed and deleted
requires: [calls]
steps:
  - exercise: things
