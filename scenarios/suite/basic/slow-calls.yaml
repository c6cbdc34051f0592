name: A slow call can be cancelled, whatever its id
requires: [calls]
steps:
  - each: slow-tool
    limit: 1
    steps:
      - call: ${name}
        arguments: ${arguments}
        id: 0
        as: zero
      - call: ${name}
        arguments: ${arguments}
        id: 1
        progress: true
        as: one
      - call: ${name}
        arguments: ${arguments}
        id: 7
        # Other scenarios give strings.
        progress: 70
        as: number
      - wait: before-cancelling
      - cancel: zero
      - cancel: one
      # No request has this id.
      - notify: notifications/cancelled
        params: {requestId: "07"}
      # What comes after these two round trips has not merely crossed a cancellation.
      - ping
      - ping
      # This one is not cancelled: its response shows when the others would have come.
      - call: ${name}
        arguments: ${arguments}
        id: "7"
        progress: true
      - await: number
      - wait: late-response
