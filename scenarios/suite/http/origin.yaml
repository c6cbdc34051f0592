name: A web page elsewhere is refused
requires: [http]
steps:
  - ping:
    headers: {Origin: "http://mcproof.invalid"}
  - ping:
    headers: {Origin: "http://localhost.mcproof.invalid"}
