for: client
name: The authorization response lacks the `iss` that the metadata promises
covers: [auth/iss-supported-missing]
since: 2026-07-28
started-as: auth/iss-supported-missing
may-fail: true
tools: [test-tool]
authorization:
  redirect: {iss: null}
