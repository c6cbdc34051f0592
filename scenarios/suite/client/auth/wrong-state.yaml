for: client
name: The authorization response has another state
since: 2025-06-18
started-as: auth/metadata-default
may-fail: true
tools: [test-tool]
authorization:
  redirect: {state: of-another-request}
