for: client
name: The resource metadata is at the root, the issuer has a path, and a call is sent to another origin
covers: [auth/metadata-var2, auth/scope-omitted-when-undefined, auth/token-endpoint-auth-post]
since: 2025-11-25
started-as: auth/metadata-var2
may-fail: true
tools: [test-tool]
authorization:
  resource-metadata-at: root
  issuer-path: /tenant
  server-metadata: {token_endpoint_auth_methods_supported: [client_secret_post]}
steps:
  - {on: tools/call, do: [refuse: moved]}
