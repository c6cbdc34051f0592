name: The user interface of each tool can be read
requires: [tools]
steps:
  # A reproducer needs the list that names the interface.
  - each: app-resource
    limit: 1
    steps:
      - list: tools
  - each: app-resource
    limit: 20
    steps:
      - read: ${uri}
