name: GET and DELETE are answered as the revision says, and a stream resumes alone
requires: [streamable]
steps:
  # The events of these give the resumed stream a place to start from, and something that is not its own.
  - each: resource
    limit: 2
    when: legacy
    steps:
      - read: ${uri}
  - http: GET
    resume: true
    when: legacy
  - http: GET
    when: modern-only
  - http: DELETE
    when: modern-only
  - ping:
    headers: {Mcp-Session-Id: "${absent}"}
    when: modern-only
  - ping:
    headers: {Last-Event-ID: "1"}
    when: modern-only
  - http: PUT
  - ping:
    headers: {Accept: text/html}
  - ping:
    headers: {Content-Type: text/plain}
