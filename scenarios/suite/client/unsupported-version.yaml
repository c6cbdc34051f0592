for: client
name: The server has only a version that no client knows
may-fail: true
versions: ["2099-01-01"]
