name: A session that has ended is not found
requires: [streamable, session]
steps:
  - connect: deleted
  - http: DELETE
    on: deleted
  - ping:
    on: deleted
  - connect: old
    when: launched
  - restart:
    when: launched
  - ping:
    on: main
    session: old
    when: launched
