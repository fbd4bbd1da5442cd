"""A model on an OpenAI-compatible server: a real one, and a mock for the ways in which one fails."""

import json
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from conftest import EXAMPLE, conversation_of, run
from fastapi.testclient import TestClient

from gistgrid import GistgridError, Summarizer
from gistgrid.engine import endpoint
from gistgrid.server.app import create_app

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REFUND = conversation_of(
    "Ana: I was charged $39 twice on my March bill and I want a refund.",
    "Bo: I'll refund one $39 payment to your card today, and email you a receipt.",
)
RIGHT = {
    "Ana": "Ana was charged $39 twice in March and wants a refund.",
    "Bo": "Bo will refund one $39 payment to the card today and email a receipt.",
    "Name the topic": '"Double March Charge."',
    "this conversation in one": "Ana was charged $39 twice, and Bo will refund one payment today.",
}


def completion(text, finish_reason="stop"):
    return 200, {"choices": [{"index": 0, "finish_reason": finish_reason, "message": {"content": text}}]}


def answering(**replies):
    """Picks the reply by what the instruction, which is the prompt's last line, asks for."""

    def answer(prompt):
        found = (text for cue, text in (RIGHT | replies).items() if cue in prompt.splitlines()[-1])
        return completion(next(found, "Something else."))

    return answer


class Mock(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append((self.path, self.headers["Authorization"], body))
        status, reply = self.server.answer(body["messages"][-1]["content"])
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if isinstance(reply, str) else "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write((reply if isinstance(reply, str) else json.dumps(reply)).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Mock) as mock:
        mock.seen, mock.answer, mock.url = [], answering(), f"http://127.0.0.1:{mock.server_port}/v1"
        threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        yield mock
        mock.shutdown()


def grid_from(server, conversation=REFUND, **request):
    return Summarizer("openai:big", endpoint=server.url).summarize(conversation, **request)


def cells(grid):
    return {cell.speaker: (cell.style, cell.summary) for cell in grid.topics[0].speakers}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def test_the_server_writes_and_names_while_the_turns_are_ours(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sesame")
    server.answer = answering(Bo=f"<think>Is it $40?</think>\n{RIGHT['Bo']}")
    grid = grid_from(server)
    assert (grid.model, grid.warnings, grid.topics[0].label) == ("openai:big", [], "double March charge")
    assert cells(grid) == {name: ("written", RIGHT[name]) for name in ("Ana", "Bo")}
    assert [cell.turns for cell in grid.topics[0].speakers] == [[0], [1]]
    assert {(path, key, body["model"]) for path, key, body in server.seen} == {
        ("/v1/chat/completions", "Bearer sesame", "big")
    }


def test_an_absent_topic_is_never_put_to_the_server(server):
    grid = grid_from(server, topics=["changing the wifi password"])
    assert grid.topics[0].status == "not_discussed" and "wifi" not in str(server.seen)


@pytest.mark.parametrize(
    "wrong",
    [
        "Ana was charged $93 twice in March and wants a refund.",
        "Ana will refund one payment to the card today and email a receipt.",
        "Ana threatens legal action over poor service and rude staff.",
        "Sure! Here is a summary: she was charged twice.",
    ],
)
def test_a_wrong_summary_is_quoted(server, wrong):
    server.answer = answering(Ana=wrong)
    assert [style for style, _ in cells(grid_from(server)).values()] == ["quoted", "written"]


@pytest.mark.parametrize("reply", [completion("Ana was charged $39 and", "length"), completion(None), completion(" ")])
def test_a_cut_off_or_empty_reply_is_quoted_with_a_warning_in_any_style(server, reply):
    server.answer = lambda _: reply
    grid = grid_from(server, style="written")
    assert {style for style, _ in cells(grid).values()} == {"quoted"}
    assert grid.topics[0].label and "empty or cut off" in grid.warnings[0]


def test_chinese_is_asked_for_in_chinese(server):
    wanted = "用户被重复扣费39元，要求退款。"
    server.answer = answering(转述用户=wanted)
    chat = conversation_of("用户: 我这个月被重复扣费了39元，请给我退款。", "客服: 好的，今天就把39元退回您的银行卡。")
    assert cells(grid_from(server, chat))["用户"] == ("written", wanted)


def test_a_rate_limit_is_waited_out(server):
    answer, refused = answering(), set()
    server.answer = lambda prompt: answer(prompt) if prompt in refused else refused.add(prompt) or (429, {})
    assert cells(grid_from(server))["Ana"] == ("written", RIGHT["Ana"])
    assert len(server.seen) == 2 * len(refused)


@pytest.mark.parametrize(
    ("status", "reply", "cause"),
    [
        (429, {}, "rate limit"),
        (401, {"error": {"message": "sesame is wrong"}}, "OPENAI_API_KEY"),
        (404, {}, "has the model 'big'"),
        (500, {"error": {"message": "sesame"}}, "answered 500"),
        (200, "<h1>Welcome</h1>", "chat completion"),
        (200, {"choices": []}, "chat completion"),
    ],
)
def test_a_failure_names_its_cause_and_repeats_nothing_of_the_reply(server, status, reply, cause):
    server.answer = lambda _: (status, reply)
    with pytest.raises(GistgridError, match=cause) as caught:
        grid_from(server)
    assert "sesame" not in str(caught.value)


def test_a_silent_server_times_out(server, monkeypatch):
    monkeypatch.setattr(endpoint, "TIMEOUT_SECONDS", 0.1)
    monkeypatch.setattr(endpoint, "RETRIES", 0)
    released = threading.Event()
    server.answer = lambda _: released.wait(60) and completion("late")
    with pytest.raises(GistgridError, match="did not answer within"):
        grid_from(server)
    released.set()


@pytest.mark.parametrize(
    ("model", "url", "cause"),
    [
        ("openai:big", None, "--endpoint"),
        ("openai:big", "localhost:11434", "--endpoint"),
        ("openai:big", "http://localhost:port/v1", "--endpoint"),
        ("openai:", "http://localhost/v1", "after the colon"),
        ("default", "http://localhost/v1", "--model openai:NAME"),
    ],
)
def test_both_the_model_and_the_address_must_be_given(server, monkeypatch, model, url, cause):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    with pytest.raises(GistgridError, match=cause):
        Summarizer(model, endpoint=url)


def test_a_batch_stops_when_the_server_fails_and_goes_on_later(server, tmp_path):
    command = ["batch", EXAMPLE, "-o", tmp_path / "run.db", "--endpoint", server.url, "--model"]
    server.answer = lambda _: (404, {})
    assert "answered 404" in run(*command, "openai:big").stderr
    server.answer = answering()
    assert run(*command, "openai:big").returncode == 0
    assert "--model was openai:big" in run(*command, "openai:other").stderr


def test_our_server_answers_502_when_the_endpoint_fails(server):
    server.answer = lambda _: (404, {})
    app = create_app(Summarizer("openai:big", endpoint=server.url), None, 4)
    with TestClient(app, base_url="http://localhost") as client:
        answer = client.post("/v1/summarize", content=REFUND.model_dump_json())
    assert answer.status_code == 502 and "answered 404" in answer.json()["detail"]


def test_a_real_server(tmp_path):
    pytest.importorskip("transformers")
    port = free_port()
    url, path = f"http://127.0.0.1:{port}", tmp_path / "refund.jsonl"
    path.write_text(REFUND.model_dump_json())
    serve = ["serve", SMALL_MODEL, "--host", "127.0.0.1", "--port", str(port), "--dtype", "float32"]
    with subprocess.Popen([sys.executable, "-m", "transformers.cli.transformers", *serve]) as process:
        try:
            while not is_up(url):
                assert process.poll() is None
                time.sleep(0.5)
            flags = ["--model", f"openai:{SMALL_MODEL}", "--endpoint", f"{url}/v1", "--style", "written"]
            done = run("summarize", path, *flags, "--format", "json")
        finally:
            process.kill()
    (grid,) = json.loads(done.stdout)
    assert grid["model"] == f"openai:{SMALL_MODEL}"
    assert any(cell["style"] == "written" and "refund" in cell["summary"] for cell in grid["topics"][0]["speakers"])


def is_up(url):
    try:
        return httpx.get(f"{url}/health").is_success
    except httpx.TransportError:
        return False
