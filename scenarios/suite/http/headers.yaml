name: Headers have to agree with the body
requires: [streamable, modern]
steps:
  - together:
      - each:
          - {MCP-Protocol-Version: "2099-12-31"}
          - {MCP-Protocol-Version: null}
          - {Mcp-Method: null}
          - {Mcp-Method: tools/list}
          - {Mcp-Method: Server/Discover}
        steps:
          - ping:
            headers: ${item}
      # The name does not exist, so a server that ignores its header runs nothing.
      - each:
          - {Mcp-Name: null}
          - {Mcp-Name: "${absent}-other"}
          - {Mcp-Name: "=?base64?not base64?="}
        steps:
          - call: ${absent}
            headers: ${item}
            when: tools
          - read: ${absent}://nothing
            headers: ${item}
            when: resources
          - prompt: ${absent}
            headers: ${item}
            when: prompts
      - call: ${absent}-世界
        when: tools
      - prompt: ${absent}-世界
        when: prompts
