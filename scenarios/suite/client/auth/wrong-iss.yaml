for: client
name: The authorization response names another issuer, and the metadata promises no `iss`
covers: [auth/iss-unexpected]
since: 2026-07-28
started-as: auth/iss-unexpected
may-fail: true
tools: [test-tool]
authorization:
  server-metadata: {authorization_response_iss_parameter_supported: null}
  redirect: {iss: "https://other.example.invalid"}
