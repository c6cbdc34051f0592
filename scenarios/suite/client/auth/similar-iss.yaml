for: client
name: The `iss` of the authorization response is right only once it is normalized
covers: [auth/iss-wrong-issuer, auth/iss-normalized]
since: 2026-07-28
started-as: auth/iss-normalized
may-fail: true
tools: [test-tool]
authorization:
  redirect: {iss: "${issuer}/"}
