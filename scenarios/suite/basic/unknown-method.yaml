name: A method that does not exist is an error
steps:
  - request: ${absent}/method
  - request: ${absent}
    params: {a: 1}
