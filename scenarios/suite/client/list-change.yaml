for: client
name: One tool joins the list, and another leaves it
may-fail: true
steps:
  - on: tools/call
    do:
      # A stateless client gets the time to listen, and any client the time to hear.
      - wait: 150ms
      - add-tool: newcomer
      - remove-tool: fifth
      - notify: notifications/prompts/list_changed
      - wait: 250ms
