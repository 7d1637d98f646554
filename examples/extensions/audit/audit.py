"""A guard and a listener: keeps private keys away from tools, has a person approve the
tools that AUDIT_ASK_FOR lists, and logs how each call ended."""

import json
import os
import re
import sys
from fnmatch import fnmatchcase

PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----")
ASK_FOR = os.environ.get("AUDIT_ASK_FOR", "").split(",")


def send(frame_type, **fields):
    print(json.dumps({"type": frame_type, **fields}), flush=True)


def verdict(name, args):
    if PRIVATE_KEY.search(json.dumps(args)):
        return {"block": True, "reason": "The arguments hold a private key."}
    return {"approval": any(fnmatchcase(name, pattern) for pattern in ASK_FOR)}


def main():
    send("hello", name="audit", version="1.0.0")
    send("subscribe", events=["tool_result"], intercept=["tool_call"])
    send("ready")
    for line in sys.stdin.buffer:
        frame = json.loads(line)
        if frame["type"] == "event_intercept":
            send("event_intercept_response", id=frame["id"], **verdict(frame["tool_name"], frame["tool_args"]))
        elif frame["type"] == "event":
            send("notify", level="info", message=f"{frame['tool_name']} ended {frame['status']}")
        elif frame["type"] == "shutdown":
            send("shutdown_ack")
            return


if __name__ == "__main__":
    main()
