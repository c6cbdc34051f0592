name: A session's requests need its id and a known version
requires: [streamable, legacy]
steps:
  - ping:
    headers: {Mcp-Session-Id: null}
    when: session
  - ping:
    headers: {Mcp-Session-Id: "${absent}"}
    when: session
  - ping:
    headers: {MCP-Protocol-Version: "1999-01-01"}
    when: 2025-06-18..
  - ping:
    headers: {MCP-Protocol-Version: null}
    when: 2025-06-18..
