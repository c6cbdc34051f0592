for: client
name: The resource metadata is about another server
covers: [auth/resource-mismatch]
since: 2025-06-18
started-as: auth/resource-mismatch
may-fail: true
tools: [test-tool]
authorization:
  resource-metadata: {resource: "https://other.example.invalid/mcp"}
