name: Tools take the edges of their schemas, and refuse what lies outside
requires: [calls]
steps:
  - set-level: error
    when: [legacy, logging]
  - together:
      - each: invalid-call
        steps:
          - call: ${name}
            arguments: ${arguments}
  - together:
      - each: call
        steps:
          - call: ${name}
            arguments: ${arguments}
            log-level: error
  - survey:
    limit: 20
  # What the calls above have stored may show in what the tools return now.
  - each: tool
    steps:
      - call: ${name}
        arguments: ${arguments}
        progress: true
