name: Skills are what their entries say
requires: [modern, extensions.io.modelcontextprotocol/skills]
steps:
  - request: skills/list
  - each: skill-file
    limit: 100
    steps:
      - read: ${uri}
  - each: skill
    limit: 10
    steps:
      - request: skills/get
        params: {uri: "${uri}"}
  - request: skills/get
    params: {uri: "skill://${absent}/SKILL.md"}
