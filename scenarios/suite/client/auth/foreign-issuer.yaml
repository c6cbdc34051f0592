for: client
name: The metadata names another issuer than it was fetched for
covers: [auth/metadata-issuer-mismatch]
since: 2026-07-28
started-as: auth/metadata-issuer-mismatch
may-fail: true
tools: [test-tool]
authorization:
  server-metadata: {issuer: "https://other.example.invalid"}
  redirect: {iss: "https://other.example.invalid"}
