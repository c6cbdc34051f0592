name: Prompts render, and need their required arguments
requires: [prompts]
steps:
  - together:
      - each: prompt
        limit: 30
        steps:
          - prompt: ${name}
            arguments: ${arguments}
      - each: incomplete-prompt
        limit: 5
        steps:
          - prompt: ${name}
            arguments: ${arguments}
  - survey:
    limit: 10
