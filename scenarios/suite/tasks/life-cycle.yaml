name: A task runs to its end, or is cancelled, and then stays as it is
requires: [2025-11-25.., tasks.requests.tools.call, calls]
steps:
  # No earlier call is left that could be taken for the source of a task's messages.
  - connect: main
    when: legacy
  - connect: main
    capabilities: {roots: {}, sampling: {}, elicitation: {}, extensions: {io.modelcontextprotocol/tasks: {}}}
    when: modern
  - each: task-tool
    steps:
      - call: ${name}
        arguments: ${arguments}
        task: true
        progress: true
        as: ${name}
      - request: tasks/get
        of: ${name}
      - request: tasks/update
        of: ${name}
        params: {inputResponses: {mcproof-absent: {action: decline}}}
        when: modern
      - subscribe: {}
        of: ${name}
        as: news
        when: modern
      - await: ${name}
      - unsubscribe: news
      - list: tasks
        when: [legacy, tasks.list]
      - request: tasks/get
        of: ${name}
      - request: tasks/result
        of: ${name}
        when: legacy
      - cancel: ${name}
  - each: task-tool
    when: tasks.cancel
    limit: 2
    steps:
      - call: ${name}
        arguments: ${arguments}
        task: {ttl: 60000}
        progress: true
        as: cancelled-${name}
      - cancel: cancelled-${name}
      - request: tasks/get
        of: cancelled-${name}
      # This one is not cancelled: its end shows when the other would have ended.
      - call: ${name}
        arguments: ${arguments}
        task: {ttl: 60000}
      - request: tasks/get
        of: cancelled-${name}
  - each: task-tool
    when: legacy
    limit: 1
    steps:
      - call: ${name}
        arguments: ${arguments}
        task: {ttl: 60000}
        as: misnamed
      - await: misnamed
      - request: tasks/get
        of: misnamed
        meta: {io.modelcontextprotocol/related-task: {taskId: "${absent}"}}
  # It has given tasks, and must give none to a client that could not read one.
  - each: task-tool
    when: modern
    limit: 1
    steps:
      - call: ${name}
        arguments: ${arguments}
        meta: {io.modelcontextprotocol/clientCapabilities: {}}
  - each: plain-tool
    when: legacy
    limit: 1
    steps:
      - call: ${name}
        arguments: ${arguments}
        task: true
