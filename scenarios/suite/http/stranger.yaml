name: A protected server tells a client with no token where to sign in
steps:
  - connect: stranger
    handshake: false
  - each: [none, invalid]
    steps:
      - initialize:
        auth: ${item}
        when: legacy
      - ping:
        auth: ${item}
        when: modern
  - metadata
