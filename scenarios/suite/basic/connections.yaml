name: Two connections see the same lists, whatever each has been told before
requires: [modern, comparison]
steps:
  - connect: main
  - connect: second
  - repeat: 3
    steps:
      - together:
          - each: list
            on: main
            steps:
              - list: ${list}
      - together:
          - each: list
            on: second
            steps:
              - list: ${list}
  - connect: second
    capabilities: {}
  - connect: third
    capabilities: {}
  - repeat: 3
    steps:
      - together:
          - each: list
            on: main
            steps:
              - list: ${list}
      - together:
          - each: list
            on: second
            steps:
              - list: ${list}
                meta: {io.modelcontextprotocol/clientCapabilities: {roots: {}, sampling: {}, elicitation: {}}}
  - repeat: 3
    steps:
      - together:
          - each: list
            on: third
            steps:
              - list: ${list}
      - together:
          - each: list
            on: second
            steps:
              - list: ${list}
