name: Tools ask nothing of a client that has declared nothing
requires: [calls]
steps:
  - connect: main
    capabilities: {}
  - together:
      - each: tool
        steps:
          - call: ${name}
            arguments: ${arguments}
