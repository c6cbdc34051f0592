name: Subscriptions open, side by side, and close
steps:
  - subscribe:
    as: everything
  - subscribe: {toolsListChanged: true}
    id: "listen-0"
    as: tools
    when: modern
  - subscribe: {}
    as: nothing
    when: modern
  - ping
  - unsubscribe: tools
  - unsubscribe: nothing
  - unsubscribe: everything
