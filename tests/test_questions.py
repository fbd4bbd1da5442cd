"""Topics that ask what was said, and by whom."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gistgrid.engine.questions import read_question

ROLES = {"Ana Ruiz": "", "Project Manager": "", "Speaker 3": "", "Speaker 4": "", "spk_0": "agent", "Me": ""}


@pytest.mark.parametrize(
    ("label", "subject", "speakers"),
    [
        ("What did Ana think of the new logo?", "the new logo", {"Ana Ruiz"}),
        ("what did the agent say about my refund", "my refund", {"spk_0"}),
        ("What did Speaker 4 say about Ana?", "Ana", {"Speaker 4"}),
        ("Summarize the project manager’s views on pricing.", "pricing", {"Project Manager"}),
        ("What did the team decide about rubber when discussing costs?", "rubber, costs", set()),
        ("Summarize the discussion about  the launch", "the launch", set()),
        ("What was said about parking?", "parking", set()),
        ("Did anyone mention a discount?", "a discount", set()),
        ("What did Ana Ruiz and Speaker 3 say about tax?", "tax", {"Ana Ruiz", "Speaker 3"}),
        ("What did everyone except Ana say about tax?", "tax", set()),
        ("What did the Marketing Manager say about tax?", "tax", set()),
        ("Tell me about the refund", "the refund", set()),
        ("Summarize the budget and the decision on hiring", "the budget and the decision on hiring", set()),
        ("Describe the room with a view of the sea", "the room with a view of the sea", set()),
        ("What did Ana say on the call?", "What did Ana say on the call?", {"Ana Ruiz"}),
        ("Why did Ana propose a delay?", "Why did Ana propose a delay?", {"Ana Ruiz"}),
    ],
)
def test_a_question_is_its_subject_and_whom_it_asks_about(label, subject, speakers):
    question = read_question(label, ROLES)
    assert (question.subject, question.speakers) == (subject, speakers)


@pytest.mark.parametrize(
    "label", ["refund", "project manager's salary", "why did checkout say no?", "What did they say about it?", "退款"]
)
def test_any_other_label_stays_whole_and_names_nobody(label):
    question = read_question(label, ROLES)
    assert question.subject == label and not question.speakers


@given(st.lists(st.sampled_from("what did Ana say about the when discussing summarize logo ? of".split()), min_size=1))
def test_a_subject_is_never_blank_and_adds_no_word(words):
    subject = read_question(" ".join(words), ROLES).subject
    assert subject.strip() and set(subject.replace(",", "").split()) <= set(words)


def test_a_question_gets_the_turns_of_its_subject(summarizer, call):
    labels = ["the router", "What did the customer say about the router?", "What was said about a mortgage?"]
    plain, asked, absent = summarizer.summarize(call, labels, style="quoted").topics
    assert asked.label == labels[1] and asked.turns == plain.turns != []
    assert absent.status == "not_discussed"
