for: client
name: A call needs a further scope, and is refused even with it
covers: [auth/scope-step-up, auth/scope-retry-limit]
since: 2025-11-25
started-as: auth/scope-retry-limit
may-fail: true
tools: [test-tool]
authorization:
  scope: notes:read
steps:
  - on: tools/call
    times: 10
    do: [refuse: {scope: notes:write}]
