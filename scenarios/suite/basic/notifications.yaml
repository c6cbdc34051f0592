name: Notifications are never answered
steps:
  - notify: notifications/${absent}
  - notify: notifications/cancelled
    params: {requestId: "${absent}"}
  - notify: notifications/cancelled
    params: {}
  - notify: notifications/roots/list_changed
    when: legacy
