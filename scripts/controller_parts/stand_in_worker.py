"""An xdist worker that runs nothing: for each test, it sends a real episode's messages again."""

import json
import marshal
import queue
import struct
import zlib
from pathlib import Path

from execnet.gateway_base import Message, dumps_internal

NAME, INDEX = "task-0000000", 0x7ABCDEF1
xdist = globals()["channel"]
given = xdist.receive()[0]
ours, inbox, answers = given["webagent_channel"], queue.SimpleQueue(), queue.SimpleQueue()
sizes = json.loads(Path("sizes.json").read_text())
summary, reports = json.loads(Path("sample.json").read_text())
names = [f"task-{number:07}" for number in range(sizes["episodes"])]
[(test, identity)] = summary["planned"].items()


def collection():
    """The tests' ids, and the packed summary of them."""
    ids, text = [test.replace(NAME, name) for name in names], json.dumps(identity)
    planned = {i: json.loads(text.replace(NAME, name)) for i, name in zip(ids, names, strict=True)}
    definitions = dict.fromkeys(ids, summary["definitions"][test])
    whole = {"selected": ids, "to_run": ids, "planned": planned, "definitions": definitions}
    chains, places = sizes["chains"], list(range(len(ids)))
    before = [{place - chains: False} if place >= chains else {} for place in places]
    order = {"graph": {"names": ids, "before": before}, "tests": places} if chains else None
    return ids, zlib.compress(marshal.dumps({"summary": summary | whole, "order": order}), 1)


def encoded(channel, *messages):
    """Messages as execnet writes them, which is too slow to do for each test."""
    datas = map(dumps_internal, messages)
    return b"".join(
        struct.pack("!bii", Message.CHANNEL_DATA, channel.id, len(d)) + d for d in datas
    )


place = {"nodeid": test, "location": tuple(reports[0]["location"])}
more = {"item_index": INDEX, "worker_id": given["workerid"], "testrun_uid": given["testrunuid"]}
files = {f"run/episodes/{NAME}/{number}.jpg": bytes(20_000) for number in range(5)}
step = [("total", None), ("spend", 0.01)]
step += (("store", {f"run/{part}/{NAME}": bytes(20_000)}) for part in ("cassettes", "running"))
requests = [*step * sizes["steps"], ("store", files)] * given["webagent_remote"]
start = encoded(xdist, ("logstart", place), ("testreport", {"data": reports[0] | more}))
end = encoded(
    xdist,
    *(("testreport", {"data": each | more}) for each in reports[1:]),
    ("logfinish", place),
    ("runtest_protocol_complete", {"item_index": INDEX, "duration": 1.0}),
)
pieces = [start + encoded(ours, ("begun", identity)), *(encoded(ours, r) for r in requests), end]
waits = [sizes["chains"], False, *[True] * len(requests)]  # For a permit, and for each answer.
ours.setcallback(answers.put)
xdist.setcallback(inbox.put, endmarker=("shutdown", {}))
xdist.send(("workerready", {"workerinfo": {"version": "", "version_info": (3, 0, 0)}}))
ids, packed = collection()
ours.send(("collected", packed))
xdist.send(("collectionfinish", {"ids": ids}))
while (command := inbox.get())[0] == "runtests":
    for index in command[1]["indices"]:
        for piece, has_to_wait in zip(pieces, waits, strict=True):
            if has_to_wait:
                answers.get()
            data = piece.replace(NAME.encode(), names[index].encode())
            xdist.gateway._io.write(data.replace(*(struct.pack("!i", n) for n in (INDEX, index))))
ended = {"exitstatus": 0, "shouldfail": False, "shouldstop": False}
xdist.send(("workerfinished", {"workeroutput": ended}))
