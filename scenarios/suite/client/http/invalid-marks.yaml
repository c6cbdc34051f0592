for: client
name: All tools but one have an invalid x-mcp-header
covers: [http-invalid-tool-headers]
since: 2026-07-28
transport: http
started-as: http-invalid-tool-headers
may-fail: true
tools:
  - name: valid_tool
    inputSchema: {type: object, properties: {region: {type: string, x-mcp-header: Region}}}
  - name: empty_name
    inputSchema: {type: object, properties: {a: {type: string, x-mcp-header: ""}}}
  - name: name_with_space
    inputSchema: {type: object, properties: {a: {type: string, x-mcp-header: My Region}}}
  - name: name_with_colon
    inputSchema: {type: object, properties: {a: {type: string, x-mcp-header: "a:b"}}}
  - name: name_beyond_ascii
    inputSchema: {type: object, properties: {a: {type: string, x-mcp-header: Région}}}
  - name: on_an_object
    inputSchema: {type: object, properties: {a: {type: object, x-mcp-header: A}}}
  - name: on_an_array
    inputSchema: {type: object, properties: {a: {type: array, items: {type: string}, x-mcp-header: A}}}
  - name: name_used_twice
    inputSchema: {type: object, properties: {a: {type: string, x-mcp-header: A}, b: {type: string, x-mcp-header: a}}}
