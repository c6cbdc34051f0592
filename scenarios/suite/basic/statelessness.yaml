name: Capabilities declared by one request are not remembered for the next
requires: [modern]
steps:
  - each: list
    steps:
      - list: ${list}
        meta: {io.modelcontextprotocol/clientCapabilities: {roots: {}, sampling: {}, elicitation: {}}}
      - list: ${list}
