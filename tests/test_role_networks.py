"""The role paper's attention, losses and search, on untrained tiny networks and values worked by hand."""

from math import log

import pytest
from hypothesis import given
from hypothesis import strategies as st

torch = pytest.importorskip("torch", reason="needs the train extra")

from conftest import conversation_of  # noqa: E402
from tiny import CHINESE_ROLES, tiny_bart, tiny_bert  # noqa: E402

from gistgrid import Conversation  # noqa: E402
from gistgrid.systems.pretrained import load_tokenizer  # noqa: E402
from gistgrid.systems.role import losses  # noqa: E402
from gistgrid.systems.role.backbone import Decoded, attention_within  # noqa: E402
from gistgrid.systems.role.inputs import RoleTemplate, cast, commonest_words  # noqa: E402
from gistgrid.systems.role.network import RoleNetwork, Scored  # noqa: E402
from gistgrid.systems.role.search import Beams, paired_search  # noqa: E402
from gistgrid.training.recipe import read_recipe  # noqa: E402
from gistgrid.weights.config import Base, RoleSystem  # noqa: E402

ROLES = ("customer", "agent")
DIALOGUES = [Conversation.model_validate(record) for record in CHINESE_ROLES]
SUMMARIES = [list(record["by_role"].values()) for record in CHINESE_ROLES]
TINY = {"width": 16, "embedding_width": 16, "heads": 2, "decoder_layers": 2, "feed_forward_width": 32}
TINY |= {"min_output_tokens": 2, "max_output_tokens": 9, "beams": 3}
each_backbone = pytest.mark.parametrize("backbone", ["pgn", "bert", "bart"])


class Built:
    def __init__(self, bases, backbone, variant, stirred=True, **settings):
        base = bases[backbone]
        self.system = RoleSystem(backbone=backbone, variant=variant, base=base, coverage=not base, **TINY | settings)
        tokenizer = load_tokenizer(base) if base else commonest_words(["用户 客服 : 我 要 退款 。"], 99)
        self.template = RoleTemplate(tokenizer, "zh", self.system)
        torch.manual_seed(1)
        self.network = RoleNetwork(self.system, self.template).eval().requires_grad_(False)
        for weight in self.network.parameters() if stirred else ():  # or the parts that start at zero would hide faults
            weight += 0.1 * torch.randn_like(weight)
        self.backbone = self.network.backbones[0]
        self.sources = [self.template.source(c.turns, cast(c, ROLES)) for c in DIALOGUES]
        pairs = zip(SUMMARIES, self.sources, strict=True)
        self.targets = [[self.template.target(text, source) for text in own] for own, source in pairs]


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bases")
    bert, bart = tiny_bert(folder / "bert"), tiny_bart(folder / "bart", "zh")
    bases = {"pgn": None, "bert": Base(name=str(bert)), "bart": Base(name=str(bart))}
    return lambda *arguments, **settings: Built(bases, *arguments, **settings)


def scored_of(chances, wanted, by_role, coverage):
    decoded = Decoded(
        torch.tensor([chances]).log(), torch.tensor([by_role])[:, :, None], None, torch.tensor([coverage])
    )
    return Scored(decoded, torch.tensor([wanted]), torch.tensor([[True, True, False]]))


def test_the_objective_against_values_worked_by_hand():
    # Three steps, the last of them padding. Source tokens 0 and 1 are the customer's, and 2 is the agent's.
    padding = [[0.0, 1, 0], [0, 0, 1]]
    customer = scored_of(
        [[0.5, 0.5], [0.75, 0.25], [0.9, 0.1]], [0, 1, 1],
        [[[1.0, 0, 0], [0, 0, 1]], [[0.6, 0.4, 0], [0, 0, 1]], padding], [0.0, 0.6, 9],
    )  # fmt: skip
    agent = scored_of([[0.5, 0.5]] * 3, [0, 0, 0], [[[0.5, 0.5, 0], [0, 0, 1]]] * 2 + [padding], [0.0, 1, 9])
    divergence = 0.8 * log(0.8 / 0.5) + 0.2 * log(0.2 / 0.5)  # the customer's own attention is the guide
    assert losses.divergence_loss([customer, agent]).item() == pytest.approx(divergence)
    system = RoleSystem(backbone="pgn", variant="both", role_weights=(0.2, 0.8), divergence_weight=0.5, coverage=True)
    plain = 0.2 * (log(2) + log(4)) / 2 + 0.8 * log(2)
    assert losses.total_loss([customer, agent], system, plain=True).item() == pytest.approx(plain)
    whole = plain + 0.2 * 0.3 + 0.8 * 0.5 + 0.5 * divergence
    assert losses.total_loss([customer, agent], system).item() == pytest.approx(whole)
    smoothed = (log(2) + 0.9 * log(4) + 0.1 * (log(4) + log(4 / 3)) / 2) / 2
    assert losses.likelihood_loss(customer, 0.1).item() == pytest.approx(smoothed)


@given(st.lists(st.tuples(st.floats(-9, 9), st.floats(-9, 9), st.booleans()), min_size=1, max_size=8))
def test_divergence_is_zero_for_equal_attention_and_never_negative(places):
    first, second, allowed = map(torch.tensor, zip(*places, strict=True))
    guide, follower = attention_within(first, allowed), attention_within(second, allowed)
    assert losses.divergence(guide, guide) == 0 and losses.divergence(guide, follower) > -1e-6
    assert guide.sum().item() == pytest.approx(float(allowed.any())) and not guide[~allowed].any()


@each_backbone
def test_each_roles_attention_sums_to_one_inside_it_and_zero_outside(build, backbone):
    built = build(backbone, "both")
    for scored in built.network.score(built.sources, built.targets):
        assert torch.allclose(scored.decoded.log_probabilities.exp().sum(-1), torch.tensor(1.0), atol=1e-4)
        for by_role, source in zip(scored.decoded.by_role, built.sources, strict=True):
            for role in range(2):
                inside = by_role[:, :, role, [i for i, own in enumerate(source.roles) if own == role]].sum(-1)
                assert torch.allclose(inside, torch.tensor(1.0)) and torch.allclose(by_role[:, :, role].sum(-1), inside)


@each_backbone
def test_a_role_that_never_speaks_gets_no_attention_and_no_loss(build, backbone):
    built = build(backbone, "both")
    alone = built.template.source(DIALOGUES[0].turns[:1], {"用户": 0})
    scored = built.network.score([alone], [[built.template.target("用户", alone)] * 2])
    assert not scored[0].decoded.by_role[:, :, :, 1].any()
    assert losses.total_loss(scored, built.system).isfinite()


@each_backbone
def test_no_decoder_sees_the_others_future_and_each_sees_its_past(build, backbone):
    def customer_scores(built, agent_target):
        return built.network.score(built.sources[:1], [[[5, 6, 7, 8, 9], agent_target]])[0].decoded.log_probabilities[0]

    both, cross = build(backbone, "both"), build(backbone, "cross")
    before, after = customer_scores(both, [5, 6, 7, 8, 9]), customer_scores(both, [5, 6, 9, 5, 6])
    assert torch.equal(before[:3], after[:3]), "the third token is read at the fourth step"
    assert not torch.allclose(before[3], after[3])
    assert torch.equal(customer_scores(cross, [5, 6, 7, 8, 9]), customer_scores(cross, [9, 9]))


@each_backbone
@pytest.mark.parametrize("variant", ["multi", "both"])
def test_cached_steps_agree_with_one_uncached_pass_and_with_a_smaller_batch(build, backbone, variant):
    built = build(backbone, variant)
    scored = built.network.score(built.sources, built.targets)
    memory, states = built.backbone.encode(built.sources), [{}, {}]
    tokens = [torch.full((2, 1), built.backbone.start_token)] * 2
    for t in range(scored[0].wanted.shape[1]):
        stepped = built.backbone.decode(memory, tokens, [own.live[:, t : t + 1] for own in scored], states)
        for step, own in zip(stepped, scored, strict=True):
            assert torch.allclose(step.log_probabilities[:, 0], own.decoded.log_probabilities[:, t], atol=1e-4)
        tokens = [own.wanted[:, t : t + 1] for own in scored]
    alone = built.network.score(built.sources[1:], built.targets[1:])[0].decoded.log_probabilities[0]
    steps, words = len(built.targets[1][0]), built.template.size
    assert torch.allclose(alone[:steps, :words], scored[0].decoded.log_probabilities[1, :steps, :words], atol=1e-4)


def uncached_search(built, source, searched):
    """One conversation, every prefix read anew at every step. A role that is not `searched` gets only its start."""
    beams = [Beams(built.backbone, built.template, 1) for _ in ROLES]
    for role, own in enumerate(beams):
        own.searching = [role in searched]
    lives = [torch.ones(built.system.beams, 1, dtype=torch.bool)] * 2
    while any(own.searching[0] for own in beams):
        decoded = built.backbone.decode(built.backbone.encode([source]), [b.tokens for b in beams], lives, [{}, {}])
        for own, output in zip(beams, decoded, strict=True):
            own.advance(output.log_probabilities[:, -1])
        lives = [torch.cat([live, own.live], dim=1) for live, own in zip(lives, beams, strict=True)]
    return [beams[role].best[0] for role in searched]


@each_backbone
def test_batched_cached_search_agrees_with_an_uncached_one(build, backbone):
    built = build(backbone, "both")
    found = paired_search(built.backbone, built.template, built.sources)
    for i, source in enumerate(built.sources):
        assert [own[i] for own in found] == uncached_search(built, source, [0, 1])
    assert all(2 < len(ids) <= 9 for own in found for ids in own)


@each_backbone
def test_without_role_attention_paired_search_is_two_separate_searches(build, backbone):
    built = build(backbone, "cross")
    found = paired_search(built.backbone, built.template, built.sources)
    for role, own in enumerate(found):
        assert own == [uncached_search(built, source, [role])[0] for source in built.sources]


def test_a_beam_finds_what_greedy_search_misses_and_then_freezes(build):
    built = build("pgn", "multi", beams=2, min_output_tokens=1)
    end, beams = built.template.closing, Beams(built.backbone, built.template, 1)

    def step(*rows):
        chances = torch.full((2, built.template.size), 1e-9)
        for row, own in zip(chances, rows, strict=True):
            row[list(own)] = torch.tensor(list(own.values()))
        return beams.advance(chances.log()).tolist()

    assert step({end: 0.5, 5: 0.3, 6: 0.2}, {}) == [0, 0], "it may not end before its minimum length"
    assert step({end: 0.4, 7: 0.3, 8: 0.3}, {end: 1.0}) == [1, 0]
    assert (beams.best, beams.searching) == ([[6, end]], [False])
    assert step({7: 0.1}, {7: 1.0}) == [0, 1] and not beams.live.any() and beams.best == [[6, end]]


def test_bart_with_both_interactions_starts_as_the_unchanged_bart(build):
    built = build("bart", "both", stirred=False, lora_rank=4)
    for scored in built.network.score(built.sources[:1], built.targets[:1]):
        own = built.backbone.bart(input_ids=torch.tensor([built.sources[0].ids]), labels=scored.wanted).logits
        assert torch.allclose(
            own.log_softmax(-1)[scored.live], scored.decoded.log_probabilities[scored.live], atol=1e-4
        )


def test_pgn_can_copy_a_word_that_its_vocabulary_lacks(build):
    built = build("pgn", "both")
    source, target = built.sources[0], built.targets[0][0]
    assert "发票" in source.rare_words and built.template.text(target, source) == "用户要发票。"
    chances = built.network.score([source], built.targets[:1])[0].decoded.log_probabilities.exp()
    assert chances[0, :, built.template.size + source.rare_words.index("发票")].min() > 1e-4


@pytest.mark.parametrize(
    ("lines", "roles", "places"),
    [
        (["用户: 你好", "客服: 在"], {}, {"用户": 0, "客服": 1}),
        (["Dr Ito: Hi", "Ana: Hello"], {"Dr Ito": "Doctor"}, {"Dr Ito": 1, "Ana": 0}),
        (["spk_0: Hi", "spk_1: Hello"], {}, None),
        (["Agent: Hi", "Customer: Hello", "Bot: Beep"], {}, None),
    ],
)
def test_speakers_are_given_the_systems_roles(lines, roles, places):
    assert cast(conversation_of(*lines, roles=roles), ROLES) == places


def test_the_recipes_have_the_papers_settings():
    csds, medical = read_recipe("role-bert-both", ["zh"]), read_recipe("role-pgn-cross", ["zh", "mc"])
    assert (csds.system.weights, csds.system.divergence_weight) == ((0.5, 0.5), 0.25)
    assert csds.training.plain_share * csds.training.steps == 4000
    assert csds.training.rate_at(100, 0) == pytest.approx(0.02 * 100 / 1000**1.5)
    assert csds.training.rate_at(2500, 0.5) == pytest.approx(0.02 / 50)
    assert (medical.system.weights, medical.system.coverage, medical.training.plain_share) == ((0.2, 0.8), False, 0)
