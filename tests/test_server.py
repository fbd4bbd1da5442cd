import asyncio
import json
import os
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest
from conftest import COMMAND, ROOT, conversation_of, run
from fastapi.testclient import TestClient
from hypothesis import given, settings
from hypothesis import strategies as st

from gistgrid import Conversation, GistgridError, Grid, read
from gistgrid.readers.limits import MAX_LINES
from gistgrid.request import MAX_CHARACTERS, MAX_TURNS, Request
from gistgrid.server import access
from gistgrid.server.app import create_app
from gistgrid.server.batcher import Batcher
from gistgrid.server.intake import MAX_BODY_BYTES, MAX_CONVERSATIONS, MAX_TOPICS

QUEUE = 6
SECRET = "zanzibar"
QUICK = "/v1/summarize?style=quoted&topic=refund"
TURNS = [
    {"speaker": "Ana", "text": "I was charged $39 twice and I want a refund."},
    {"speaker": "Bo", "text": "I'll refund one $39 payment to your card today."},
]
BODY = json.dumps({"turns": TURNS}).encode()


def eventually(condition):
    deadline = time.monotonic() + 600  # a first run prepares the model
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@dataclass
class Server:
    process: subprocess.Popen
    log: Path
    url: str
    http: httpx.Client

    def connect(self):
        return socket.create_connection(("127.0.0.1", httpx.URL(self.url).port), timeout=120)

    def begin(self, body=BODY):
        """A request that has its place in the queue, and has yet to send its body."""
        client = self.connect()
        head = (
            f"POST {QUICK} HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        client.sendall(head.encode())
        assert client.recv(1000).startswith(b"HTTP/1.1 100")
        return client

    def hang_ups(self):
        return self.log.read_text().count(" 499 ")


@contextmanager
def serving(folder, key=""):
    log = folder / "server.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [*COMMAND, "serve", "--port", "0", "--max-queue", str(QUEUE)],
            stdout=output,
            stderr=output,
            env=os.environ | {"GISTGRID_API_KEY": key},
        )
    try:
        eventually(lambda: "Ctrl-C" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        url = log.read_text().partition("Serving on ")[2].split()[0]
        with httpx.Client(base_url=url, timeout=120, trust_env=False) as http:
            yield Server(process, log, url, http)
    finally:
        process.kill()
        process.wait()
    assert "Traceback" not in log.read_text()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server")) as started:
        yield started


def test_it_listens_on_loopback_and_is_healthy(server):
    assert server.url.startswith("http://127.0.0.1:")
    assert server.http.get("/healthz").json() == {"status": "ok"}


def test_a_conversation_gives_the_result_that_the_library_gives(server, summarizer):
    fields = {"id": "c1", "turns": TURNS, "roles": {"Bo": "agent"}, "metadata": {"team": 4}}
    expected = summarizer.summarize(Conversation(**fields, source="request.json"))
    assert expected.topics
    assert server.http.post("/v1/summarize", json=fields).json() == expected.model_dump(mode="json")


def test_options_come_from_the_query_and_join_the_requested_topics(server):
    fields = {"turns": TURNS, "roles": {"Ana": "customer", "Bo": "agent"}, "requested_topics": ["the weather?"]}
    grid = server.http.post(f"{QUICK}&topic=a%26b&by=role", json=fields).json()
    assert [row["label"] for row in grid["topics"]] == ["refund", "a&b", "the weather?"]
    cells = grid["topics"][0]["speakers"]
    assert [(cell["speaker"], cell["style"]) for cell in cells] == [("customer", "quoted"), ("agent", "quoted")]


def test_an_upload_gives_a_result_for_every_conversation_of_every_file(server):
    lines = "".join(json.dumps({"id": f"c{n % 5}", "turns": TURNS}) + "\n" for n in range(10))
    files = [("file", ("calls.jsonl", lines)), ("file", ("café.txt", "Zoë: A refund.\r\nBo: Yes.".encode("utf-16")))]
    grids = server.http.post("/v1/summarize?style=quoted", files=files, data={"topic": ["refund", "tax"]}).json()
    assert [grid["id"] for grid in grids] == [*(f"c{n % 5}" for n in range(10)), "café"]
    assert {tuple(row["label"] for row in grid["topics"]) for grid in grids} == {("refund", "tax")}
    assert [column["speaker"] for column in grids[-1]["speakers"]] == ["Zoë", "Bo"]


@pytest.mark.parametrize(
    "body", [b"\xef\xbb\xbf" + BODY, [BODY[:9], BODY[9:]], BODY.replace(b"today.", b"today. \\ud83d")]
)
def test_a_body_may_have_a_byte_order_mark_no_length_or_half_an_emoji(server, body):
    assert server.http.post(QUICK, content=body).json()["topics"][0]["turns"] == [0, 1]


@pytest.mark.parametrize(
    "name", ["teams-docx-line-breaks.docx", "xlsx-turn-rows-numeric-cells.xlsx", "teams-voice-tags.vtt"]
)
def test_an_upload_is_read_as_the_file_would_be(server, name):
    path = ROOT / "tests" / "transcripts" / name
    grids = server.http.post(QUICK, files={"file": (name, path.read_bytes())}).json()
    expected = [(conversation.id, conversation.speakers) for conversation in read(path)]
    assert [(grid["id"], [column["speaker"] for column in grid["speakers"]]) for grid in grids] == expected


def test_a_request_cannot_name_a_path_or_a_model(server, tmp_path):
    private = tmp_path / "private.txt"
    private.write_text(f"Ana: {SECRET}\nBo: Yes.\n")
    named = {"turns": TURNS, "model": str(tmp_path), "path": str(private), "source": str(private)}
    grid = server.http.post(QUICK, json=named).json()
    assert (grid["model"], grid["source"]) == ("default-en", "request.json")
    uploaded = server.http.post(QUICK, files={"file": (str(private), "Cy: A refund.\nDi: Yes.")}).json()
    assert [column["speaker"] for column in uploaded[0]["speakers"]] == ["Cy", "Di"]
    assert server.http.post(QUICK, files={"file": (None, str(private))}).status_code == 422
    assert "there is no option 'model'" in server.http.post(f"{QUICK}&model=default", content=BODY).json()["detail"]


def with_metadata(value):
    return {"content": f'{{"turns": {json.dumps(TURNS)}, "metadata": {{"a": {value}}}}}'}


MULTIPART = {"content-type": "multipart/form-data; boundary=x"}
REFUSED = {
    "empty": ({}, 422, "the body is empty"),
    "broken": ({"content": f'{{"turns": [{SECRET}'}, 422, "broken JSON"),
    "no speaker": ({"json": {"turns": [{"text": SECRET}]}}, 422, "turns[0].speaker: is missing"),
    "wrong type": ({"json": {"turns": [{"speaker": "Ana", "text": [SECRET]}]}}, 422, "turns[0].text"),
    "several": ({"json": [{"turns": TURNS}] * 2}, 422, "several conversations"),
    "deep": ({"content": "[" * 100_000}, 422, "nested too deeply"),
    "deep metadata": (with_metadata("[" * 400 + "]" * 400), 422, "nested too deeply"),
    "half an emoji": (with_metadata('"\\ud83d"'), 422, "half a character"),
    "style": ({"content": BODY, "params": {"style": SECRET}}, 422, "style: Input should be"),
    "blank topic": ({"content": BODY, "params": {"topic": [SECRET, " "]}}, 422, "topic[1]: is blank"),
    "long topic": ({"content": BODY, "params": {"topic": SECRET * 100}}, 422, "at most 500"),
    "no file": ({"files": {"transcript": ("call.txt", SECRET)}}, 422, "the field `file`"),
    "empty file": ({"files": {"file": ("call.txt", "")}}, 422, "call.txt: the file is empty"),
    "bad line": ({"files": {"file": ("a.jsonl", BODY + b'\n{"turns": 1}')}}, 422, "a.jsonl, line 2"),
    "malformed": ({"content": SECRET, "headers": MULTIPART}, 400, "multipart"),
    "bytes": ({"content": b" " * (MAX_BODY_BYTES + 1)}, 413, "10 MiB"),
    "bytes, no length": ({"content": [b" " * MAX_BODY_BYTES, BODY]}, 413, "10 MiB"),
    "bytes uploaded": ({"files": {"file": ("call.txt", b" " * MAX_BODY_BYTES)}}, 413, "10 MiB"),
    "characters": ({"json": {"turns": [{"speaker": "A", "text": "a" * (MAX_CHARACTERS + 1)}]}}, 413, "characters"),
    "a reader's limit": ({"files": {"file": ("a.txt", "Ana: Hi\n" + "\n" * MAX_LINES + "Bo: Hi")}}, 413, "lines"),
    "topics": ({"json": {"turns": TURNS, "requested_topics": [*range(MAX_TOPICS + 1)]}}, 413, "100 topics"),
    "conversations": ({"files": {"file": ("a.jsonl", (BODY + b"\n") * (MAX_CONVERSATIONS + 1))}}, 413, "more than 100"),
    "foreign host": ({"content": BODY, "headers": {"host": "localhost.example"}}, 403, "Host"),
    "foreign origin": ({"content": BODY, "headers": {"origin": "http://site.example"}}, 403, "Origin"),
    "another port": ({"content": BODY, "headers": {"origin": "http://127.0.0.1:1"}}, 403, "Origin"),
    "no origin": ({"content": BODY, "headers": {"origin": "null"}}, 403, "Origin"),
}


@pytest.mark.parametrize("path", ["/v1/summarize", "/internal/page-results"])
@pytest.mark.parametrize("case", REFUSED)
def test_a_refusal_names_its_cause_and_repeats_no_text(server, case, path):
    request, status, cause = REFUSED[case]
    response = server.http.post(path, **request)
    assert response.status_code == status
    assert cause in response.json()["detail"]
    assert SECRET not in response.text + server.log.read_text()


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(st.characters(), max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["speaker", "text", "\ud83d"]), inner),
    max_leaves=4,
)


@settings(max_examples=40)
@given(st.sampled_from(sorted(Conversation.model_fields)), JSON)
def test_any_value_in_any_field_is_answered_or_refused(server, name, value):
    assert server.http.post(QUICK, content=json.dumps({"turns": TURNS, name: value})).status_code in (200, 422)


@pytest.mark.parametrize("address", ["localhost:8000", "LOCALHOST", "[::1]:8000", "[::1]"])
def test_any_loopback_name_and_a_forwarded_port_are_accepted(server, address):
    headers = {"host": address, "origin": f"http://{address}"}
    assert server.http.post(QUICK, content=BODY, headers=headers).status_code == 200


def test_the_log_has_the_request_but_nothing_that_the_client_wrote(server):
    before = server.log.read_text().count("POST /v1/summarize 200")
    server.http.post(f"/{SECRET}")
    server.http.post(f"{QUICK}&topic={SECRET}", files={"file": (f"{SECRET}.txt", f"{SECRET}: {SECRET}\nBo: Yes.")})
    assert server.log.read_text().count("POST /v1/summarize 200") == before + 1
    assert SECRET not in server.log.read_text()


def test_clients_at_once_each_get_their_own_answer(server):
    def ask(number):
        turns = [{"speaker": f"Caller {number}", "text": f"I want a refund of ${number}."}]
        grid = server.http.post(QUICK, json={"id": number, "turns": turns, "requested_topics": [number]}).json()
        return grid["id"], grid["topics"][1]["label"], grid["speakers"][0]["summary"]

    with ThreadPoolExecutor(QUEUE) as clients:
        answers = list(clients.map(ask, range(24)))
    assert answers == [(str(n), str(n), f"I want a refund of ${n}.") for n in range(24)]


def test_a_full_queue_gets_429_until_clients_leave(server):
    before = server.hang_ups()
    with ExitStack() as clients:
        for _ in range(QUEUE):
            clients.enter_context(server.begin())
        refused = server.http.post(QUICK, content=BODY)
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "5")
        assert server.http.get("/healthz").status_code == 200
    eventually(lambda: server.hang_ups() == before + QUEUE)
    assert server.http.post(QUICK, content=BODY).status_code == 200


def test_the_openapi_document_is_whole_and_has_only_the_public_routes(server):
    response = server.http.get("/openapi.json")
    document = response.json()
    assert set(document["paths"]) == {"/v1/summarize", "/healthz"}
    referred = {part.partition('"')[0] for part in response.text.split("#/components/schemas/")[1:]}
    assert {"Conversation", "Turn", "Grid"} <= referred <= set(document["components"]["schemas"])


def test_a_port_in_use_is_reported(server):
    done = run("serve", "--port", httpx.URL(server.url).port)
    assert done.returncode == 1
    assert "already in use. Change --port" in done.stderr


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_lets_running_requests_finish_but_not_abandoned_ones(tmp_path, stop):
    long = json.dumps({"turns": TURNS * (MAX_TURNS // 2)}).encode()
    with serving(tmp_path) as server, server.begin() as waiting, server.begin(long) as leaving:
        server.process.send_signal(stop)
        eventually(lambda: refuses(server))
        waiting.sendall(BODY)
        head, _, body = waiting.makefile("rb").read().partition(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 200")
        assert Grid.model_validate_json(body).topics[0].turns == [0, 1]
        leaving.sendall(long)
        leaving.close()
        assert server.process.wait() == 0
        assert server.hang_ups() == 1


def refuses(server):
    try:
        server.connect().close()
    except ConnectionError:
        return True
    return False


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example"])
def test_any_address_but_loopback_needs_a_key(monkeypatch, host):
    monkeypatch.setenv("GISTGRID_API_KEY", " ")
    with pytest.raises(GistgridError, match="needs an API key"):
        access.key_for(host)
    monkeypatch.setenv("GISTGRID_API_KEY", f"{SECRET}\n")
    assert access.key_for(host) == SECRET


def test_a_key_that_no_header_can_carry_is_refused():
    done = run("serve", "--port", 0, GISTGRID_API_KEY="clé")
    assert (done.returncode, "printable ASCII" in done.stderr) == (1, True)


@pytest.mark.parametrize("path", [QUICK, "/internal/page-results?style=quoted&topic=refund"])
def test_a_server_with_a_key_answers_only_its_holders_under_any_name(summarizer, path):
    http = TestClient(create_app(summarizer, SECRET, QUEUE))
    for header in (b"", b"Bearer wrong", b"Bearer \xe9", f"Bearer {SECRET}x".encode(), f"Basic {SECRET}".encode()):
        refused = http.post(path, content=BODY, headers={"Authorization": header})
        assert (refused.status_code, refused.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert http.post(path, content=BODY, headers={"Authorization": f"Bearer {SECRET}"}).status_code == 200
    assert http.get("/healthz").status_code == 200
    assert SECRET not in http.get("/").text


def test_a_fault_of_ours_is_logged_without_its_message(caplog):
    class Faulty:
        def summarize_many(self, conversations, *_, **__):
            raise KeyError(next(conversations).turns[0].text)

    http = TestClient(create_app(Faulty(), None, QUEUE), base_url="http://localhost")
    response = http.post(QUICK, json={"turns": [{"speaker": "Ana", "text": SECRET}]})
    assert response.status_code == 500
    assert "KeyError" in caplog.text
    assert SECRET not in caplog.text + response.text


class Gated:
    """The real model, held back until `go` is set. It records the ids in each batch."""

    def __init__(self, summarizer):
        self.summarizer, self.batches = summarizer, []
        self.busy, self.go = threading.Event(), threading.Event()

    def summarize_many(self, conversations, *arguments, **options):
        batch = list(conversations)
        self.batches.append([conversation.id for conversation in batch])
        self.busy.set()
        self.go.wait()
        return self.summarizer.summarize_many(batch, *arguments, **options)


def queued_behind_one(summarizer, *uploads, leaving=()):
    """The model's batches and each upload's answer, when they all arrive while the model is busy."""
    model = Gated(summarizer)

    async def scene():
        batcher = Batcher(model)

        def send(conversations, by="speaker"):
            return asyncio.create_task(batcher.summarize(conversations, Request(("refund",), "quoted", by=by)))

        first = send(named("first"))
        await asyncio.to_thread(model.busy.wait)
        clients = [send(*upload) for upload in uploads]
        await asyncio.sleep(0)
        for number in leaving:
            clients[number].cancel()
            await asyncio.wait([clients[number]])
        model.go.set()
        await first
        return await asyncio.gather(*clients, return_exceptions=True)

    answers = asyncio.run(scene())
    return model.batches[1:], [[grid.id for grid in a] if isinstance(a, list) else type(a).__name__ for a in answers]


def named(*ids):
    return [conversation_of("Ana: I want a refund.", id=name, requested_topics=[name]) for name in ids]


def test_requests_that_arrive_together_share_a_batch_if_their_options_agree(summarizer):
    batches, answers = queued_behind_one(summarizer, [named("a")], [named("b"), "role"], [named("c", "d")])
    assert batches == [["a", "c", "d"], ["b"]]
    assert answers == [["a"], ["b"], ["c", "d"]]


def test_a_bad_conversation_in_a_batch_fails_alone(summarizer):
    bad = conversation_of("Ana: " + "a" * (MAX_CHARACTERS + 1))
    _, answers = queued_behind_one(summarizer, [named("a")], [[bad]], [named("c")])
    assert answers == [["a"], "TooLargeError", ["c"]]


def test_a_client_that_leaves_the_queue_costs_no_work(summarizer):
    batches, answers = queued_behind_one(summarizer, [named("a")], [named("b")], [named("c")], leaving=[1])
    assert batches == [["a", "c"]]
    assert answers == [["a"], "CancelledError", ["c"]]


def test_a_long_upload_lets_others_in(summarizer):
    batches, answers = queued_behind_one(summarizer, [named(*"abcdefghij")], [named("z")])
    assert batches == [[*"abcdefgh", "z"], ["i", "j"]]
    assert answers == [[*"abcdefghij"], ["z"]]
