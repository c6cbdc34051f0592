name: Tools take each pair of their choices, sparse objects and awkward text
requires: [calls]
steps:
  - exercise: arguments
