for: client
name: A form has a default for each kind of field
covers: [elicitation-sep1034-client-defaults]
since: 2025-11-25
until: 2025-11-25
started-as: elicitation-sep1034-client-defaults
tools: [test_client_elicitation_defaults]
steps:
  - on: tools/call
    do:
      - ask:
          method: elicitation/create
          params:
            message: Accept the form as it is.
            requestedSchema:
              type: object
              properties:
                name: {type: string, default: Ada}
                age: {type: integer, default: 36}
                score: {type: number, default: 9.5}
                status: {type: string, enum: [active, away], default: active}
                verified: {type: boolean, default: true}
