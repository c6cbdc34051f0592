for: client
name: The list has several pages, an odd cursor, an empty cursor and an empty page
capabilities: {tools: {}}
streams: true
pages:
  - {tools: [add_numbers], next: "eyJwIjoyfQ== +/%20é"}
  - {tools: [], next: "007"}
  - {tools: [second, third], next: ""}
tools: [fourth]
