for: client
name: The server has a tool, a resource and a prompt
covers: [http-standard-headers]
since: 2026-07-28
transport: http
started-as: http-standard-headers
