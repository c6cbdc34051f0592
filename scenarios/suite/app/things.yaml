name: What the tools create can be read, changed and deleted
requires: [calls]
steps:
  # On stdio, each stage has a new process anyway.
  - restart:
    when: [launched, http]
  - exercise: things
