for: client
name: The server has only the HTTP+SSE transport of 2024-11-05
until: 2025-11-25
transport: sse
may-fail: true
