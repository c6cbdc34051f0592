name: Log levels are accepted, and a made-up one is not
requires: [logging]
steps:
  - each: [emergency, alert, critical, error, warning, notice, info, debug]
    steps:
      - set-level: ${item}
  - set-level: loud
