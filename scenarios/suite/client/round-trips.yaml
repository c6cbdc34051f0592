for: client
name: One call needs input and has a state, one needs input and has none, and a result has no type
covers: [sep-2322-client-request-state]
since: 2026-07-28
started-as: sep-2322-client-request-state
may-fail: true
tools: [test_mrtr_echo_state, test_mrtr_unrelated, test_mrtr_no_state, test_mrtr_no_result_type]
steps:
  - on: tools/call
    tool: test_mrtr_echo_state
    do:
      - ask:
          method: elicitation/create
          state: '{"step": 1,  "note": "é+/= \u00e9"}'
          params: &confirmation
            message: Shall it go on?
            requestedSchema: {type: object, properties: {confirmed: {type: boolean}}}
  - on: tools/call
    tool: test_mrtr_no_state
    do: [ask: {method: elicitation/create, params: *confirmation}]
  - on: tools/call
    tool: test_mrtr_no_result_type
    do: [result: {content: [{type: text, text: Done.}]}]
