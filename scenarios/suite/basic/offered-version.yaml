name: A version that the server offers is one that it accepts
requires: [legacy, untried-version]
steps:
  - connect: main
    handshake: false
  - initialize: {protocolVersion: "${offered}"}
