name: The user interface of each tool can be read
requires: [tools]
steps:
  - each: app-resource
    limit: 20
    steps:
      - read: ${uri}
