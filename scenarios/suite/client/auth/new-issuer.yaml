for: client
name: The server changes its authorization server
covers: [auth/authorization-server-migration]
since: 2026-07-28
started-as: auth/authorization-server-migration
may-fail: true
tools: [test-tool]
authorization: {}
steps:
  - {on: tools/call, do: [refuse: new-issuer]}
