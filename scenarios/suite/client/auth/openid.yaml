for: client
name: The challenge names nothing, and the authorization server is an OpenID provider with no `iss`
covers:
  - auth/metadata-var1
  - auth/scope-from-scopes-supported
  - auth/token-endpoint-auth-basic
  - auth/iss-not-advertised
  - auth/offline-access-scope
since: 2025-11-25
started-as: auth/metadata-var1
may-fail: true
tools: [test-tool]
authorization:
  resource-metadata-at: path
  server-metadata-at: openid
  resource-metadata: {scopes_supported: [notes:read, notes:write]}
  server-metadata:
    token_endpoint_auth_methods_supported: [client_secret_basic]
    authorization_response_iss_parameter_supported: null
    scopes_supported: [notes:read, notes:write, offline_access]
  redirect: {iss: null}
