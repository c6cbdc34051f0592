name: Tools do what they declare, and their changes are announced
requires: [calls]
steps:
  # The refusal of this name is what that of a listed tool is compared with.
  - call: ${absent}
    arguments: {}
  - set-level: debug
    when: [legacy, logging]
  - subscribe:
    as: everything
  - subscribe: {toolsListChanged: true}
    as: tools
    when: modern
  # Tools may be all that changes, so one subscription says that it does not want them.
  - subscribe: {toolsListChanged: false, promptsListChanged: true}
    as: prompts
    when: modern
  - survey
  - survey
  - each: tool
    steps:
      - call: ${name}
        arguments: ${arguments}
        progress: true
        log-level: debug
      - survey:
        limit: 20
      - settle
      - call: ${name}
        arguments: ${arguments}
      - survey:
        limit: 20
      - settle
      - each: departed-tool
        steps:
          - call: ${name}
            arguments: ${arguments}
          - settle
  - connect: second
    when: [modern, http]
  - each: list
    when: [modern, http]
    steps:
      - repeat: 3
        steps:
          - list: ${list}
            on: main
          - list: ${list}
            on: second
  - unsubscribe: tools
  - unsubscribe: prompts
  - unsubscribe: everything
  # By now no notification that was on its way is left.
  - wait: after-unsubscribing
    when: resources.subscribe
  - each: quick-tool
    when: resources.subscribe
    steps:
      - call: ${name}
        arguments: ${arguments}
