"""The topic paper's inputs and losses, against values worked by hand."""

from math import log

import pytest
from hypothesis import given
from hypothesis import strategies as st

torch = pytest.importorskip("torch", reason="needs the train extra")

from tiny import ENGLISH, tiny_bart  # noqa: E402

from gistgrid import Turn  # noqa: E402
from gistgrid.datasets.labelled import LabelledConversation  # noqa: E402
from gistgrid.systems.pretrained import load_tokenizer, padded  # noqa: E402
from gistgrid.systems.topic import losses  # noqa: E402
from gistgrid.systems.topic.inputs import NO_TURN, Template  # noqa: E402
from gistgrid.systems.topic.network import Scored, TopicGate, TopicNetwork  # noqa: E402
from gistgrid.training.topic import Lesson, as_sample  # noqa: E402
from gistgrid.weights.config import Base, TopicSystem  # noqa: E402

SHOP, HOTEL = map(LabelledConversation.model_validate, ENGLISH)
# Two samples over three source tokens; the second's last step is padding.
SCORED = Scored(
    losses=torch.tensor([[1.0, 3.0], [5.0, 0.0]]),
    steps=torch.tensor([[True, True], [True, False]]),
    attention=torch.tensor([[[0.5, 0.3, 0.2], [0.1, 0.1, 0.8]], [[0.6, 0.4, 0.0], [0.0, 0.0, 1.0]]]),
)


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    return TopicSystem(base=Base(name=str(tiny_bart(tmp_path_factory.mktemp("bart"), "en"))))


@pytest.fixture(scope="module")
def template(system):
    return Template(load_tokenizer(system.base), "en", 1024)


@pytest.fixture(scope="module")
def network(system):
    return TopicNetwork(system).eval()


@pytest.fixture(scope="module")
def loss(system, template, network):
    def of(*lessons, network=network, **settings):
        own = system.model_copy(update=settings)
        return losses.total_loss(network, own, [as_sample(lesson, own, template) for lesson in lessons]).item()

    return of


def lesson(conversation, topic=0, rival=None):
    return Lesson(conversation, conversation.topics[topic], rival, 0)


def library_loss(network, template, conversation, topic, target):
    ids = template.source(dict(enumerate(conversation.turns)), topic).ids
    return network.bart(torch.tensor([ids]), labels=torch.tensor([template.target(target, 99)])).loss.item()


def test_the_english_template(template):
    source = template.source({0: Turn(speaker="Ana", text="The lid </s>"), 4: Turn(speaker="Bo", text="Yes")}, "lid")

    def text_of(turn):
        ids = [i for i, owner in zip(source.ids, source.owners, strict=True) if owner == turn]
        return template.tokenizer.decode(ids, skip_special_tokens=False)

    assert [text_of(0), text_of(4), text_of(NO_TURN)] == [" Ana: The lid </s> |", " Bo: Yes</s>", "<s><s> lid</s>"]
    assert source.ids.count(template.closing) == 2, "a turn's own </s> is text"


def test_the_chinese_template(tmp_path):
    template = Template(load_tokenizer(Base(name=str(tiny_bart(tmp_path, "zh")))), "zh", 512)
    source = template.source({0: Turn(speaker="用户", text="退款"), 1: Turn(speaker="客服", text="好")}, "发票")
    assert "".join(map(template.tokenizer.id_to_token, source.ids)) == "[CLS]用户:退款[SEP]客服:好[SEP][CLS]发票[SEP]"
    assert template.text(template.target("客服同意，退款。", 99)) == "客服同意，退款。"


@given(st.lists(st.text(max_size=30), min_size=1, max_size=12), st.text(min_size=1, max_size=40), st.integers(16, 200))
def test_a_long_dialogue_loses_its_tail_and_windows_lose_no_turn(template, texts, topic, limit):
    turns = {i: Turn(speaker="Ana", text=text) for i, text in enumerate(texts)}
    short = Template(template.tokenizer, "en", limit)
    source, whole, suffix = short.source(turns, topic), template.source(turns, None), short.label(topic)
    assert len(source.ids) == len(source.owners) <= limit
    assert source.ids[-len(suffix) - 1 :] == [short.closing, *suffix]
    assert (source.cut_at is None) == (len(whole.ids) + len(suffix) <= limit)
    assert [turn for window in short.windows(turns, topic) for turn in window.closings] == list(turns)


def test_the_summary_loss_averages_over_tokens():
    assert losses.mean_likelihood_loss(SCORED) == pytest.approx((1 + 3 + 5) / 3)
    assert losses.sample_losses(SCORED).tolist() == [2, 5]


def test_the_attention_loss_by_hand():
    # The first sample's mean attention is 0.3, 0.2, 0.5; the second's is its one real step.
    assert losses.attention_loss(SCORED, torch.tensor([[0, 1, 1], [1, 0, 1]])) == pytest.approx((0.7 + 0.6) / 2)


def test_the_difference_loss_by_hand():
    own, rival = torch.tensor([2.0, 2.0, 2.0, 2.0]), torch.tensor([2.0, 2.3, 3.0, 1.0])
    assert losses.difference_loss(own, rival, 0.5).tolist() == pytest.approx([0.5, 0.2, 0, 1.5])


def test_the_fusion_gate_by_hand():
    gate = TopicGate(4)
    gate.load_state_dict({"weight": 2 * log(3) * torch.eye(4), "bias": torch.tensor(0.0)})
    states, topic = torch.tensor([[[1.0, 0, 0, 4], [0, 2, 0, 0]]]), torch.tensor([[1.0, 0, 0, 0]])
    assert gate(states, topic).flatten().tolist() == pytest.approx([0.75, 0, 0, 3, 0, 1, 0, 0])


def test_zero_auxiliary_weights_give_ctrlsum(loss, network, template):
    assert loss(lesson(SHOP, rival="bill")) == pytest.approx(
        library_loss(network, template, SHOP, "lid", "Bo sends a lid.")
    )


def test_identification_scores_all_labels_given_no_topic(loss, network, template):
    named = library_loss(network, template, SHOP, None, "lid, bill")
    assert loss(lesson(SHOP, 1), identification_weight=0.2) - loss(lesson(SHOP, 1)) == pytest.approx(
        0.2 * named, abs=1e-5
    )
    assert loss(lesson(SHOP), summary_weight=0, identification_weight=1) == pytest.approx(named)


def test_the_attention_loss_is_a_share_and_vanishes_when_every_turn_is_related(loss):
    assert 0.1 < loss(lesson(SHOP), attention_weight=1) - loss(lesson(SHOP)) < 1
    assert loss(lesson(HOTEL), attention_weight=1) == loss(lesson(HOTEL))


def test_the_difference_loss_is_the_margin_when_both_topics_score_alike(loss):
    alike = lesson(SHOP, rival="lid")
    assert loss(alike, difference_weight=1) - loss(alike) == pytest.approx(0.5, abs=1e-5)
    both = alike, lesson(HOTEL)
    assert loss(*both, difference_weight=1) - loss(*both) == pytest.approx(0.25, abs=1e-5), (
        "a lone topic counts as zero"
    )


def test_the_extractors_loss_by_hand(loss, system):
    network = TopicNetwork(system.model_copy(update={"extract_first": True})).eval()
    network.relatedness.load_state_dict({"weight": torch.zeros(1, 32), "bias": torch.tensor([log(3)])})
    # Every turn gets 0.75, and two of the four are related.
    extra = loss(lesson(SHOP), network=network, extract_first=True, summary_weight=1e-9)
    assert extra == pytest.approx(-(log(0.75) + log(0.25)) / 2, abs=1e-5)


def test_the_attention_is_the_librarys_own(system, template):
    network = TopicNetwork(system).eval()
    samples = [as_sample(lesson(conversation), system, template) for conversation in (SHOP, HOTEL)]
    scored = network.score([s.source for s in samples], [], [s.summary for s in samples])
    network.bart.set_attn_implementation("eager")
    labels = padded([s.summary for s in samples], -100, "cpu")
    own = network.bart(**network.encode([s.source for s in samples], []), labels=labels, output_attentions=True)
    assert torch.allclose(scored.attention, own.cross_attentions[-1].mean(dim=1), atol=1e-5)
    assert losses.mean_likelihood_loss(scored).item() == pytest.approx(own.loss.item())
