name: A client may leave at any time
requires: [streamable, launched, calls]
steps:
  - each: slow-tool
    limit: 1
    steps:
      - call: ${name}
        arguments: ${arguments}
        as: dropped
      - wait: before-cancelling
      - drop: dropped
  - exercise: sessions
    when: session
  # A server may have set a timer for this session, to ask for its roots.
  - connect: brief
    when: session
  - close:
    when: session
  - wait: after-connecting
    on: main
    when: session
  - ping:
    on: main
