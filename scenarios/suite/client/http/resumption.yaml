for: client
name: The server closes a stream before its response, and says when to come back
covers: [sse-retry]
since: 2025-11-25
until: 2025-11-25
transport: http
started-as: sse-retry
may-fail: true
tools: [test_reconnection]
steps:
  - {on: tools/call, do: [close-stream: 500ms]}
