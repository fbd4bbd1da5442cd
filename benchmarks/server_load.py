"""Many clients at once against a `gistgrid serve` that this script starts on loopback.

    python benchmarks/server_load.py [--clients 16] [--seconds 60] [FLAGS OF gistgrid serve]

Each client posts validation conversations, one after another, each under an id and a topic of its own. The exit
status is 1 if any answer is not a 200 or a 429, if one reaches the wrong client, or if /healthz fails to answer.
The peer is one client alone, in the same run.
"""

import argparse
import asyncio
import json
import os
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from threading import Thread

import httpx
import numpy as np

CONVERSATIONS = Path(__file__).parent.parent / "data" / "conversations" / "validation" / "general.jsonl"
HEALTH_PAUSE_SECONDS = 0.1
HEALTH_TIMEOUT_SECONDS = 5


@dataclass
class Tally:
    statuses: Counter[int] = field(default_factory=Counter)
    misdelivered: int = 0
    latencies: list[float] = field(default_factory=list)
    health_latencies: list[float] = field(default_factory=list)
    health_failures: int = 0
    seconds: float = 0

    @property
    def grids_an_hour(self) -> float:
        return 3600 * len(self.latencies) / self.seconds

    @property
    def passed(self) -> bool:
        return set(self.statuses) <= {200, 429} and not self.misdelivered and not self.health_failures


def bodies() -> Iterator[dict]:
    labelled = [json.loads(line) for line in CONVERSATIONS.read_text("utf-8").splitlines()]
    for number, fields in enumerate(cycle(labelled)):
        yield {"id": f"request-{number}", "turns": fields["turns"], "requested_topics": [fields["topics"][0]["label"]]}


def answers(grid: dict, body: dict) -> bool:
    """The id is only copied, so the speakers, the topic and the quoted words must be this conversation's too."""
    said = set(re.findall(r"\w+", " ".join(turn["text"] for turn in body["turns"]).lower()))
    quoted = " ".join(column["summary"] for column in grid["speakers"] if column["style"] == "quoted")
    words = re.findall(r"\w+", quoted.lower())
    return (
        grid["id"] == body["id"]
        and [row["label"] for row in grid["topics"]] == body["requested_topics"]
        and {column["speaker"] for column in grid["speakers"]} == {turn["speaker"] for turn in body["turns"]}
        and sum(word in said for word in words) >= 0.95 * len(words)
    )


async def post_until(deadline: float, http: httpx.AsyncClient, to_send: Iterator[dict], tally: Tally) -> None:
    while (started := time.perf_counter()) < deadline:
        body = next(to_send)
        response = await http.post("/v1/summarize", json=body)
        tally.statuses[response.status_code] += 1
        if response.status_code == 200:
            tally.latencies.append(time.perf_counter() - started)
            tally.misdelivered += not answers(response.json(), body)
        elif response.status_code == 429:
            await asyncio.sleep(int(response.headers["Retry-After"]))


async def watch_health(http: httpx.AsyncClient, tally: Tally) -> None:
    while True:
        started = time.perf_counter()
        try:
            (await http.get("/healthz", timeout=HEALTH_TIMEOUT_SECONDS)).raise_for_status()
        except httpx.HTTPError:
            tally.health_failures += 1
        tally.health_latencies.append(time.perf_counter() - started)
        await asyncio.sleep(HEALTH_PAUSE_SECONDS)


async def load(url: str, clients: int, seconds: float) -> Tally:
    tally, to_send, started = Tally(), bodies(), time.perf_counter()
    limits = httpx.Limits(max_connections=None, keepalive_expiry=1)
    async with httpx.AsyncClient(base_url=url, timeout=None, limits=limits, trust_env=False) as http:
        watcher = asyncio.create_task(watch_health(http, tally))
        await asyncio.gather(*(post_until(started + seconds, http, to_send, tally) for _ in range(clients)))
        watcher.cancel()
    tally.seconds = time.perf_counter() - started
    return tally


def percentiles(seconds: list[float]) -> str:
    shares = {"p50": 50, "p90": 90, "p99": 99, "max": 100}
    return "  ".join(f"{name} {np.percentile(seconds, share):.3f} s" for name, share in shares.items())


def report(clients: int, tally: Tally) -> None:
    print(
        f"clients {clients}: {len(tally.latencies)} grids in {tally.seconds:.0f} s, {tally.grids_an_hour:.0f} an hour"
    )
    print(f"  statuses {dict(tally.statuses)}, {tally.misdelivered} to the wrong client")
    print(f"  /v1/summarize  {percentiles(tally.latencies) if tally.latencies else 'no answer'}")
    checks = f"{tally.health_failures} of {len(tally.health_latencies)} failed"
    print(f"  /healthz       {percentiles(tally.health_latencies)}  {checks}")


def address_of(server: subprocess.Popen) -> str:
    for line in server.stderr:
        if line.startswith("Serving on"):
            return line.split()[2]
        sys.stderr.write(line)
    sys.exit("the server did not start")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=60)
    arguments, flags = parser.parse_known_args()
    command = [sys.executable, "-m", "gistgrid", "serve", "--port", "0", *flags]
    environment = os.environ | {"GISTGRID_API_KEY": ""}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            url = address_of(server)
            # A full pipe would block the server's log.
            Thread(target=server.stderr.read, daemon=True).start()
            crowd = asyncio.run(load(url, arguments.clients, arguments.seconds))
            alone = asyncio.run(load(url, 1, arguments.seconds))
        finally:
            server.terminate()
    report(arguments.clients, crowd)
    report(1, alone)
    print(f"throughput against one client: {crowd.grids_an_hour / alone.grids_an_hour:.2f}x")
    sys.exit(not (crowd.passed and alone.passed))


if __name__ == "__main__":
    main()
