for: client
name: The challenge names the metadata and a scope, and then the token expires
covers:
  - auth/metadata-default
  - auth/scope-from-www-authenticate
  - auth/token-endpoint-auth-none
  - auth/iss-supported
  - auth/offline-access-not-supported
since: 2025-06-18
started-as: auth/metadata-default
may-fail: true
tools: [test-tool]
authorization:
  scope: notes:read
  resource-metadata: {scopes_supported: [notes:list]}
steps:
  - {on: tools/call, do: [refuse: expired]}
