name: A server that keeps the client's roots asks for them again when they change
requires: [legacy, untried-roots]
steps:
  # Many ask a while after the session opens. With nothing else going on, no request can be taken for the reason.
  - connect: main
  - wait: after-connecting
  - notify: notifications/roots/list_changed
  - settle
