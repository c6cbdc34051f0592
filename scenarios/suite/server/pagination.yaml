name: A made-up cursor is refused
steps:
  - together:
      - each: list
        steps:
          - list: ${list}
            cursor: ${absent}
