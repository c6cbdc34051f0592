name: A cancellation that races its response does no harm
requires: [calls]
steps:
  # The window is narrow, and where it lies depends on the server, so the gap is varied.
  - each: quick-tool
    limit: 1
    steps:
      - each: [0us, 400us]
        steps:
          - repeat: 75
            steps:
              - call: ${name}
                arguments: ${arguments}
                as: racing
              - wait: ${item}
              - cancel: racing
              - ping
      - repeat: 150
        steps:
          - call: ${name}
            arguments: ${arguments}
            as: racing
          - cancel: racing
      - ping
      - ping
