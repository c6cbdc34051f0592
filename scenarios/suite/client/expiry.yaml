for: client
name: A later page of the list expires, and then the first
since: 2026-07-28
pages:
  - {tools: [add_numbers], next: more, ttl: 1400ms}
tools: [second, third]
ttl: 300ms
steps:
  - {on: tools/call, do: [wait: 800ms]}
  - {on: tools/call, do: [wait: 1s]}
