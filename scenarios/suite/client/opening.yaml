for: client
name: An ordinary server, which answers in JSON and in event streams
covers: [initialize, tools_call]
steps:
  - on: tools/call
    do:
      - progress: 1
      - ask: {method: ping}
