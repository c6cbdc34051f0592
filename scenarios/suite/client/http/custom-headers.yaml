for: client
name: Arguments are mirrored in headers, and some of them and some names need encoding
covers: [http-custom-headers]
since: 2026-07-28
transport: http
started-as: http-custom-headers
tools:
  - name: mirror
    inputSchema:
      type: object
      required: [region, count, urgent]
      properties:
        region: {type: string, x-mcp-header: Region}
        count: {type: integer, x-mcp-header: Count}
        urgent: {type: boolean, x-mcp-header: Urgent}
        note: {type: string, x-mcp-header: Note}
        plain: {type: string}
  - größe
  - "=?base64?bmFtZQ==?="
context:
  toolCalls:
    - {name: mirror, arguments: {region: us-west1, count: 42, urgent: true, note: two words, plain: x}}
    - {name: mirror, arguments: {region: Zürich 世界, count: -7, urgent: false, note: null}}
    - {name: mirror, arguments: {region: " padded ", count: 0, urgent: false, note: "line\nbreak"}}
    - {name: mirror, arguments: {region: "=?base64?eA==?=", count: 1, urgent: true, note: ""}}
    - {name: größe, arguments: {}}
    - {name: "=?base64?bmFtZQ==?=", arguments: {}}
