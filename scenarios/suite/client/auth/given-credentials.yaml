for: client
name: The client has been given credentials, and cannot register
covers: [auth/pre-registration]
since: 2025-06-18
started-as: auth/pre-registration
may-fail: true
tools: [test-tool]
authorization:
  server-metadata: {registration_endpoint: null, token_endpoint_auth_methods_supported: [client_secret_basic]}
context: {client_id: given-client, client_secret: given-example, issuer: "${issuer}"}
