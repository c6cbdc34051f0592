for: client
name: A call goes unanswered for longer than a client may want to wait
may-fail: true
steps:
  - on: tools/call
    do: [wait: 3500ms]
