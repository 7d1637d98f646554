"""A tool that calls another tool: split_bill has calc do its arithmetic.

One process serves many calls at once, so the loop never waits for an answer. It sends
call_tool, goes on reading, and finishes the tool_call when that answer comes.
"""

import json
import sys

SCHEMA = {
    "type": "object",
    "properties": {
        "total": {"type": "number", "minimum": 0},
        "people": {"type": "integer", "minimum": 1},
        "tip_percent": {"type": "number", "minimum": 0},
    },
    "required": ["total", "people"],
}


def send(frame_type, **fields):
    print(json.dumps({"type": frame_type, **fields}), flush=True)


def start_split(call):
    args = call["args"]
    expression = f"{args['total']} * (100 + {args.get('tip_percent', 0)}) / 100 / {args['people']}"
    # The id of a call_tool is ours to choose. Taking the parent's saves keeping a table.
    send("call_tool", id=call["id"], parent_id=call["id"], name="calc", args={"expression": expression})


def finish_split(answer):
    if answer.get("is_error"):
        send("tool_result", id=answer["id"], content=answer["content"], is_error=True)
        return
    share = float(answer["content"][0]["text"])
    send("tool_result", id=answer["id"], content=[{"type": "text", "text": f"Each pays {share:.2f}."}])


def main():
    send("hello", name="bill", version="1.0.0", capabilities=["call_tool"])
    send("register_tool", name="split_bill", description="Splits a bill evenly.", schema=SCHEMA, replay="safe")
    send("ready")
    for line in sys.stdin.buffer:
        frame = json.loads(line)
        if frame["type"] == "tool_call":
            start_split(frame)
        elif frame["type"] == "tool_result":
            finish_split(frame)
        elif frame["type"] == "shutdown":
            send("shutdown_ack")
            return


if __name__ == "__main__":
    main()
