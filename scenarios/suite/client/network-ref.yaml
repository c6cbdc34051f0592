for: client
name: A schema refers to another on the network
covers: [json-schema-ref-no-deref]
since: 2026-07-28
transport: http
started-as: json-schema-ref-no-deref
may-fail: true
both-eras: true
tools:
  - name: add_numbers
    inputSchema: {type: object, properties: {profile: {$ref: "${elsewhere}/schema.json"}}}
