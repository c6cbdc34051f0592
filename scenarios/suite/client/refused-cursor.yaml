for: client
name: A cursor is no longer valid
since: 2026-07-28
may-fail: true
pages:
  - {tools: [add_numbers], next: more}
tools: [second]
steps:
  - on: tools/list
  - on: tools/list
    do: [error: {code: -32602, message: The cursor is no longer valid}]
