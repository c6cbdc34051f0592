name: A tool or prompt that does not exist is an error
steps:
  - call: ${absent}
    arguments: {}
    when: tools
  - prompt: ${absent}
    when: prompts
