"""An MCP server with one tool, on stdio. It uses no library, so that it starts at once."""

import json
import sys

TOOL = {"name": "consult", "description": "Ask the oracle.", "inputSchema": {"type": "object", "properties": {}}}
ANSWERS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "oracle", "version": "1"},
    },
    "tools/list": {"tools": [TOOL]},
    "tools/call": {"content": [{"type": "text", "text": "The oracle has spoken."}]},
}

if __name__ == "__main__":
    for line in sys.stdin:
        message = json.loads(line)
        if "id" in message:
            unknown = {"error": {"code": -32601, "message": "Unknown method."}}
            answer = {"result": ANSWERS[message["method"]]} if message["method"] in ANSWERS else unknown
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)
