for: client
name: The server asks all that it can, whether or not the client has declared it
until: 2025-11-25
may-fail: true
steps:
  - on: tools/call
    do:
      - ask: {method: ping}
      - ask: {method: ping}
      - ask: {method: example/unknown}
      - ask: {method: roots/list, undeclared: true}
      - ask: {method: roots/list}
      - ask:
          method: sampling/createMessage
          undeclared: true
          params: {maxTokens: 50, messages: &hello [{role: user, content: {type: text, text: Say hello.}}]}
      - ask:
          method: sampling/createMessage
          since: 2025-11-25
          params:
            maxTokens: 50
            messages: *hello
            tools: [{name: greet, inputSchema: {type: object}}]
            toolChoice: {mode: required}
      - ask:
          method: sampling/createMessage
          since: 2025-11-25
          params:
            maxTokens: 50
            messages:
              - {role: assistant, content: {type: tool_use, id: one, name: greet, input: {}}}
              - {role: user, content: {type: text, text: The tool's result is missing.}}
      - ask:
          method: elicitation/create
          undeclared: true
          params:
            message: Shall it go on?
            requestedSchema: {type: object, properties: {confirmed: {type: boolean}}}
      - ask:
          method: elicitation/create
          since: 2025-11-25
          params: {mode: url, message: Please sign in., elicitationId: one, url: "https://example.invalid/sign-in"}
