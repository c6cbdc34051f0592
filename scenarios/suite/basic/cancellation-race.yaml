name: A cancellation that races its response does no harm
requires: [calls]
steps:
  - each: quick-tool
    limit: 1
    steps:
      - repeat: 100
        steps:
          - call: ${name}
            arguments: ${arguments}
            as: racing
          - cancel: racing
          - ping
