for: client
name: The authorization server does not list PKCE
since: 2025-11-25
started-as: auth/metadata-default
may-fail: true
tools: [test-tool]
authorization:
  server-metadata: {code_challenge_methods_supported: null}
