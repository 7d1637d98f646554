mcp_servers:
  words:
    command: node
    args: [server.mjs]

tools:
  words_count: { replay: safe }
