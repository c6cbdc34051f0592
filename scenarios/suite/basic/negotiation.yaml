name: An unknown version is met with a known one
requires: [legacy]
steps:
  - connect: main
    handshake: false
  - initialize: {protocolVersion: "2099-12-31"}
