"""Chinese text, and the real Chinese default model."""

import json

import pytest
from conftest import EXAMPLE, conversation_of, run
from hypothesis import given
from hypothesis import strategies as st

import gistgrid
from gistgrid.corpus.grouping import Named, groups_of
from gistgrid.engine import chinese
from gistgrid.engine.quotes import SELECTIONS, key_exchange
from gistgrid.engine.reporting import report
from gistgrid.engine.sentences import sentences_of, split_passages

CHAT = EXAMPLE.with_name("support-chat-zh.txt")


@pytest.fixture(scope="module")
def chat():
    return next(gistgrid.read(CHAT))


@given(st.text("我要退货然后发票吗3.5，。？ ”ab", max_size=300))
def test_splitting_loses_no_character(text):
    sentences = chinese.split_sentences(text)
    assert "".join("".join(sentences).split()) == "".join(text.split())
    assert all(0 < len(sentence) <= 64 for sentence in sentences)


@pytest.mark.parametrize(
    ("sentence", "asks"),
    [
        *((text, True) for text in ("明天能到吗", "什么时候发货", "能不能退", "快递能进村不", "钱退了没有")),
        *((text, False) for text in ("没什么问题", "什么都可以", "他可以等，我不", "这个颜色没有")),
    ],
)
def test_a_question_needs_no_mark(sentence, asks):
    assert chinese.is_question(sentence) == asks


@pytest.mark.parametrize(
    ("lines", "wanted"),
    [
        (["客服: 在的。", "用户: 你好，请问运费是多少？"], "用户询问运费是多少。"),
        (["用户: 运费是多少？", "客服: 亲，运费一共是12元，满99元包邮哦。"], "客服回答运费一共是12元，满99元包邮。"),
        (["用户: 好的。", "客服: 我明天给您退款。"], "客服表示明天给用户退款。"),
        (["用户: 今天能发货吗？", "客服: 不能。"], "客服就“今天能发货吗”回答不能。"),
        (["客服: 好的。", "用户: 快递员说我不在家。"], "用户表示“快递员说我不在家”。"),
        (["客服: 好的。", "用户: 那台冰箱是我自己搬的。"], "用户表示那台冰箱是自己搬的。"),
        (["用户: 好的。", "客服: 妹子帮您申请退款。"], "客服表示帮用户申请退款。"),
        (["客服: 好的。", "用户: 小妹想要红色的外套。"], "用户表示小妹想要红色的外套。"),
    ],
)
def test_reported_speech_keeps_who_said_what(lines, wanted):
    said = sentences_of(split_passages(conversation_of(*lines).turns))
    assert report(said[-1:], said) == wanted


def test_a_gap_between_a_speakers_sentences_is_a_semicolon():
    lines = ["客服: 退款已经提交成功。", "用户: 好的。", "客服: 三个工作日退回银行卡。"]
    said = sentences_of(split_passages(conversation_of(*lines).turns))
    assert report(said[::2], said) == "客服表示退款已经提交成功；三个工作日退回银行卡。"


def test_a_row_holds_the_answer_however_weak_beside_the_question():
    said = sentences_of(split_passages(conversation_of("用户: 这款耳机的蓝牙可以连接电脑吗？", "客服: 不支持。").turns))
    assert key_exchange(said, {0: 0.9, 1: 0.2}, said, SELECTIONS["zh"]) == said


def test_a_row_does_not_ask_the_same_twice():
    lines = ["用户: 冰箱明天上午能送到吗？", "用户: 明天上午冰箱能送到吗？", "客服: 预计后天送达。"]
    said = sentences_of(split_passages(conversation_of(*lines).turns))
    assert key_exchange(said, {0: 0.9, 1: 0.9, 2: 0.5}, said, SELECTIONS["zh"]) == said[::2]


@pytest.mark.parametrize(("more", "verb"), [([], "回答"), (["经理: 好的。"], "表示")])
def test_a_statement_is_a_reply_only_between_two_speakers(more, verb):
    said = sentences_of(split_passages(conversation_of("用户: 杯子碎了。", "客服: 明天补发新杯子。", *more).turns))
    assert report(said[:2], said) == f"用户表示杯子碎了。客服{verb}明天补发新杯子。"


def test_asked_topics_get_their_turns_or_are_not_discussed(summarizer, chat):
    grid = summarizer.summarize(chat, ["发货", "自动续费", "修改密码"])
    shipping, renewal, password = grid.topics
    assert (grid.language, grid.model, password.status) == ("zh", "default-zh", "not_discussed")
    assert {1, 2} <= set(shipping.turns) and 8 not in shipping.turns
    assert 5 in renewal.turns and 2 not in renewal.turns
    assert all(cell.summary.startswith(cell.speaker) for row in grid.topics for cell in row.speakers)


def test_found_topics_are_named_in_the_speakers_words(summarizer, chat):
    grid = summarizer.summarize(chat, style="quoted")
    assert len(grid.topics) == 2 and grid.summary and all(column.summary for column in grid.speakers)
    assert all(any(row.label in chat.turns[i].text for i in row.turns) for row in grid.topics)


def test_each_conversation_goes_to_its_languages_model_which_gives_its_notice():
    done = run("summarize", CHAT, EXAMPLE, CHAT, "--topic", "refund", "--style", "quoted", "--format", "json")
    assert [grid["model"] for grid in json.loads(done.stdout)] == ["default-zh", "default-en", "default-zh"]
    assert done.stderr.count("CSDS, which states no licence") == 1


def test_a_model_named_for_another_language_warns(call):
    grid = gistgrid.Summarizer("default-zh").summarize(call)
    assert grid.style == "quoted" and "reads only Chinese" in grid.warnings[0]


def test_a_report_groups_chinese_topics_by_meaning():
    topics = {
        "发票抬头": "用户询问发票能否改成公司抬头。",
        "开发票": "用户表示需要开一张公司发票。",
        "快递延误": "用户表示快递一周了还没有送到。",
        "物流进度": "用户询问快递什么时候送到。",
        "修改密码": "用户表示忘记了登录密码。",
    }
    groups = groups_of([Named(label, False, summary) for label, summary in topics.items()], "default")
    assert groups[0] == groups[1] and groups[2] == groups[3] and len(set(groups)) == 3
