for: client
name: One call loses its stream, and another is refused for its headers
since: 2026-07-28
transport: http
may-fail: true
steps:
  - {on: tools/call, do: [close-stream: 0s]}
  - on: tools/call
    tool: third
    do: [error: {code: -32020, message: The header Mcp-Param-Region is missing}]
