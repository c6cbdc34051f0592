name: Two connections see the same lists, whatever each has been told before
requires: [modern, comparison]
steps:
  - connect: main
  - connect: second
  - each: list
    steps:
      - repeat: 3
        steps:
          - list: ${list}
            on: main
          - list: ${list}
            on: second
  - connect: second
    capabilities: {}
  - connect: third
    capabilities: {}
  - each: list
    steps:
      - repeat: 3
        steps:
          - list: ${list}
            on: main
          - list: ${list}
            on: second
            meta: {io.modelcontextprotocol/clientCapabilities: {roots: {}, sampling: {}, elicitation: {}}}
      - repeat: 3
        steps:
          - list: ${list}
            on: third
          - list: ${list}
            on: second
