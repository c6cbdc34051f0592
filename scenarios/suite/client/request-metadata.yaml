for: client
name: The first request is refused for its version, and the error lists one that will do
covers: [request-metadata]
since: 2026-07-28
started-as: request-metadata
may-fail: true
steps:
  - on: server/discover
    do:
      - error:
          code: -32022
          message: Unsupported protocol version
          data: {supported: ["2026-07-28"], requested: "2026-07-28"}
