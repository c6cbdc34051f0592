name: A tool that has not been called yet answers too
requires: [calls]
steps:
  # This also shows which tools are quick and which are slow, and that is all that later scenarios need to know.
  - each: untried-tool
    steps:
      - call: ${name}
        arguments: ${arguments}
