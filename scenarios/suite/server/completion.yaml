name: Arguments are completed, or the method is refused
steps:
  - each: completion
    limit: 10
    steps:
      - complete: {ref: "${ref}", argument: {name: "${argument}", value: ""}}
  - complete: {ref: {type: ref/prompt, name: "${absent}"}, argument: {name: a, value: ""}}
  - complete: {ref: {type: ref/prompt, name: a}}
    when: completions
