name: Templates can be read, and a missing resource is an error
requires: [resources]
steps:
  - each: template
    limit: 10
    steps:
      - read: ${uri}
      - read: ${absent-uri}
  - read: ${absent}://nothing/here
  - each: resource
    limit: 1
    steps:
      - read: ${uri}
        progress: 0
