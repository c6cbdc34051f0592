for: client
name: The server ends the session
since: 2025-03-26
until: 2025-11-25
transport: http
may-fail: true
pages:
  - {tools: [add_numbers, second, third], next: "page-2-of-${session}"}
tools: [fourth, fifth]
steps:
  - {on: tools/call, do: [end-session]}
