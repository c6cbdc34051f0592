name: A protected server refuses a token that is for another audience, expired or unsigned
requires: [streamable, mock-issuer]
steps:
  - each: list
    limit: 1
    steps:
      # This shows that the request needs a valid token at all.
      - list: ${list}
        auth: invalid
      - list: ${list}
        auth: other-audience
      - list: ${list}
        auth: expired
      - list: ${list}
        auth: unsigned
