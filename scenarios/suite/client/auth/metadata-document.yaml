for: client
name: The metadata is in the last places, and a URL will do for a client id
covers: [auth/metadata-var3, auth/basic-cimd]
since: 2025-11-25
started-as: auth/basic-cimd
may-fail: true
tools: [test-tool]
authorization:
  resource-metadata-at: custom
  server-metadata-at: openid-appended
  issuer-path: /tenant
  server-metadata: {client_id_metadata_document_supported: true}
