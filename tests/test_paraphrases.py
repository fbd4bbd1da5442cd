"""Key sentences in reported speech: the writer's prompts, the rules, the checker's signs and the joining."""

import pytest
from conftest import conversation_of
from hypothesis import given
from hypothesis import strategies as st

from gistgrid.engine.narration import called, narrate
from gistgrid.engine.paraphrase_rules import keeps_paraphrase_rules
from gistgrid.engine.paraphrase_signs import paraphrase_signs
from gistgrid.engine.paraphrasing import _summary
from gistgrid.engine.quotes import key_sentences
from gistgrid.engine.recasting import recast
from gistgrid.engine.remarks import remark_of
from gistgrid.engine.sentences import sentences_of, split_passages
from gistgrid.engine.writer import Draft


def last_remark(*lines):
    said = sentences_of(split_passages(conversation_of(*lines).turns))
    return remark_of(said[-1], said)


def summary_of(remarks, texts, said, scores=(1, 1, 1, 1)):
    return _summary(remarks, dict(zip(remarks, texts, strict=True)), said, dict(enumerate(scores)))


def draft(text, finished=True):
    return Draft(text, "", -0.1, finished)


def test_the_writer_sees_context_but_no_label():
    remark = last_remark("spk_0: Hello.", "spk_1: The lid broke.", "spk_0: Okay. Was it cracked?", "spk_1: Yes.")
    assert remark.prompt == "Report to B: (A: The lid broke.) (B: Was it cracked?) A: Yes."
    assert remark.listener == "spk_0"


def test_in_a_group_nobody_is_taken_for_the_listener():
    remark = last_remark("Ana: The lid broke.", "Bo: Mine too.", "Cy: Can you return it?")
    assert remark.listener is None and remark.prompt.startswith("Report: (C: The lid broke.)")
    assert not keeps_paraphrase_rules(draft("asks Speaker B to return it"), remark)


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("will refund Speaker B $39 on Monday", True),
        ("-", True),
        ("will refund $93", False),
        ("will refund $39 on Tuesday", False),
        ("will refund Omar $39", False),
        ("will refund Speaker C $39", False),
        ("Bo will refund $39", False),
        ("", False),
    ],
)
def test_a_paraphrase_is_a_predicate_with_no_new_fact(text, kept):
    remark = last_remark("Ana: I paid twice.", "Bo: I'll refund you $39 on Monday.")
    assert keeps_paraphrase_rules(draft(text), remark) is kept
    assert text == "-" or not keeps_paraphrase_rules(draft(text, finished=False), remark)


@pytest.mark.parametrize(
    ("said", "right", "wrong", "sign"),
    [
        ("I don't want the voucher.", "does not want the voucher", "wants the voucher", "negation_changed"),
        ("I'll pay if it arrives.", "will pay if it arrives", "will pay", "condition_lost"),
        ("Is it covered?", "asks whether it is covered", "says it is covered", "question_changed"),
        ("It was 40, sorry, 14.", "says it was 40, then 14", "says it was 40", "figure_lost"),
        ("I missed the payment.", "missed the payment", "says Speaker B missed the payment", "listener_added"),
        ("That is a lot.", "says that is a lot", "accepts that is a lot", "stance"),
    ],
)
def test_each_kind_of_mistake_leaves_its_sign(said, right, wrong, sign):
    remark = last_remark("Ana: Hello.", f"Bo: {said}")
    assert not paraphrase_signs(draft(right), remark)[sign]
    assert paraphrase_signs(draft(wrong), remark)[sign]


@pytest.mark.parametrize(
    ("label", "inside"),
    [
        ("Agent", "the agent"),
        ("Project Manager", "the Project Manager"),
        ("Ana", "Ana"),
        ("The Chair", "The Chair"),
        ("Agent 2", "Agent 2"),
    ],
)
def test_a_role_takes_an_article(label, inside):
    assert called(label) == inside


def test_clauses_are_joined_under_their_speakers():
    clauses = [("Customer", "says it broke"), ("Customer", "says it is new"), ("spk_1", "says “Hm, odd.”")]
    assert narrate(clauses) == "The customer says it broke, and that it is new. spk_1 says “Hm, odd.”"


@given(st.lists(st.sampled_from(["Ana", "Bo"]), max_size=12))
def test_every_clause_stays_in_order_under_its_own_speaker(speakers):
    text = narrate([(speaker, f"wants item{i}x") for i, speaker in enumerate(speakers)])
    found = [(s.split()[0], word.strip(",")) for s in text.split(".") for word in s.split() if word.startswith("item")]
    assert found == [(speaker, f"item{i}x") for i, speaker in enumerate(speakers)]


@pytest.mark.parametrize(
    ("said", "right", "wrong"),
    [
        ("Are you getting an error?", "asks whether Speaker B is getting one", "says Speaker B is getting an error"),
        ("What are you proudest of?", "asks what Speaker B is proudest of", "asks what they are proudest of"),
        ("Post a SIM to your home?", "offers to post a SIM", "asks Speaker B to post a SIM"),
        ("Could Oliver help?", "asks whether Oliver could help", "asks Oliver to help"),
        ("If so I need a day.", "needs a day if so", "needs a day"),
        ("paid extra for early access", "paid extra for early access", "says they were paid extra for early access"),
        ("can pay a fee?", "asks whether they can pay a fee", "asks whether Speaker B can pay a fee"),
        ("p put them in pockets .", "advises putting them in pockets", "says p put them in pockets"),
        ("You've turned down the claim.", "says Speaker B has turned down the claim", "has turned down the claim"),
        ("Kindly give a number we can reach.", "asks for a number", "can reach a number"),
        ("Say a lady comes in.", "supposes that a lady comes in", "says a lady comes in"),
        ("Your score is in.", "says Speaker B's score is in", "says their score is in"),
        ("May I call you?", "offers to call Speaker B", "asks whether Speaker B may call"),
        ("Whose is the mug?", "asks whose the mug is", "asks who the mug is"),
        ("Better check with my wife.", "will check with their wife", "advises checking with their wife"),
        ("Apparently it was delivered.", "says it was apparently delivered", "says it was delivered"),
        ("The app says I cancelled.", "says the app says they cancelled", "has cancelled"),
        ("No refund again, brilliant.", "complains of no refund again", "agrees to no refund again"),
        ("The case is , um , the case is red .", "says the case is red", "says the case is the case is red"),
        ("We can charge it there?", "asks whether they can charge it there", "can charge it there"),
        ("Well have we confirmed the screen", "asks whether they have confirmed the screen", "confirms the screen"),
        ("Can I send the fix?", "offers to send the fix", "asks Speaker B to send the fix"),
        ("If the test clears, I'll ship.", "will ship if the test clears", "will ship, if anything"),
        ("They keep asking me for subs.", "says they keep asking for subs", "says they keep asking Speaker B for subs"),
        ("You charged me twice.", "says Speaker B charged them twice", "says Speaker B charged Speaker B twice"),
        ("Will you refund me?", "asks whether Speaker B will refund them", "asks whether Speaker B will be refunded"),
        ("Tomorrow at 9?", "suggests tomorrow at 9", "asks tomorrow at 9"),
        ("I added ₦500.", "has added ₦500", "has added 500"),
    ],
)
def test_a_paraphrase_keeps_the_mood_the_persons_and_the_currency(said, right, wrong):
    remark = last_remark("Ana: It crashed.", f"Bo: {said}")
    assert keeps_paraphrase_rules(draft(right), remark)
    assert not keeps_paraphrase_rules(draft(wrong), remark)


def test_a_question_that_stays_in_its_own_words_is_asked():
    said = sentences_of(split_passages(conversation_of("Bo: The lid broke. Can you send another?").turns))
    remarks = [remark_of(sentence, said) for sentence in said]
    summary = summary_of(remarks, ("says the lid broke", None), said)
    assert summary == "Bo says the lid broke, and asks “Can you send another?”"


@pytest.mark.parametrize(
    ("first", "second", "summary"),
    [
        ("says people ignore signs", "will ask Speaker B", "Bo says people ignore signs, and will ask the agent."),
        ("says people ignore signs", "-", "Bo says people ignore signs."),
        (
            "says people ignore them",
            "will ask Speaker B",
            "Bo says “[Buy signs.] People ignore them”, and will ask the agent.",
        ),
        (None, None, "Bo says “[Buy signs.] People ignore them”, and says they will ask the agent."),
    ],
)
def test_a_sentence_that_fails_or_dangles_is_quoted_in_its_place(first, second, summary):
    lines = "Agent: Buy signs.", "Bo: People ignore them. I will ask you."
    said = sentences_of(split_passages(conversation_of(*lines).turns))
    remarks = [remark_of(sentence, said) for sentence in said[1:]]
    assert summary_of(remarks, (first, second), said) == summary


@pytest.mark.parametrize(
    ("said", "text", "score", "ending"),
    [
        ("I cannot approve it without my director today.", "cannot approve it without their director", 0.5, "."),
        ("Three to five business days from Monday.", "says it is three to five business days", 0.5, "."),
        ("The plain blue paper ones still are.", "says the plain blue paper ones still are", 0.5, "."),
        ("They were all on the kitchen ceiling.", "says they were all on the kitchen ceiling", 0.5, "."),
        ("Our director signs the cheques.", "says their director signs the cheques", 0.5, ", and {text}."),
        (
            "Our refund is late, so it misses the June payroll.",
            "says the refund is late, so it misses payroll",
            0.5,
            ", and {text}.",
        ),
        (
            "I cannot approve it without my finance director today.",
            "cannot approve it without their finance director",
            1,
            ", and says “[We want our money back.] {said}”",
        ),
    ],
)
def test_after_a_gap_a_pronoun_is_not_left_to_point_at_the_wrong_sentence(said, text, score, ending):
    lines = "Bo: I will run the test.", "Ana: We want our money back.", f"Bo: {said}"
    sentences = sentences_of(split_passages(conversation_of(*lines).turns))
    remarks = [remark_of(sentence, sentences) for sentence in sentences[::2]]
    summary = summary_of(remarks, ("will run the test", text), sentences, (1, 1, score))
    assert summary == "Bo will run the test" + ending.format(text=text, said=said)


@pytest.mark.parametrize(
    ("said", "best"),
    [("Everything is blue except the power button. And the mute.", 0), ("No pole. Not in a kitchen at that price.", 1)],
)
def test_a_key_sentence_brings_the_fragment_that_completes_it(said, best):
    sentences = sentences_of(split_passages(conversation_of(f"Bo: {said}").turns))
    assert key_sentences(sentences, {best: 1, 1 - best: 0}, "Bo") == sentences


def test_a_figure_that_its_speaker_concedes_is_corrected():
    lines = "Bo: There are 6 old computers to replace.", "Ana: It's 5.", "Bo: You're right, 5."
    sentences = sentences_of(split_passages(conversation_of(*lines).turns))
    assert key_sentences(sentences, {0: 1, 1: 0, 2: 0}, "Bo") == sentences[::2]


def test_a_summary_with_no_reported_sentence_is_a_quote():
    said = sentences_of(split_passages(conversation_of("Bo: Lukewarm on 3. Old size.").turns))
    remarks = [remark_of(sentence, said) for sentence in said]
    assert summary_of(remarks, (None, None), said) is None


@pytest.mark.parametrize(
    ("second", "score", "summary"),
    [
        ("Old size, mind.", 0.95, "Bo says it costs $40, and says “Old size, mind.”"),
        ("Old size, mind.", 0.5, "Bo says it costs $40."),
        ("Only if sealed.", 0.5, "Bo says it costs $40, and says “Only if sealed.”"),
        ("Actually no, free.", 0.5, "Bo says it costs $40, and says “Actually no, free.”"),
        ("Sorry, $14.", 0.5, "Bo says it costs $40, and says “Sorry, $14.”"),
    ],
)
def test_a_lesser_sentence_with_no_paraphrase_is_left_out_unless_it_corrects(second, score, summary):
    said = sentences_of(split_passages(conversation_of(f"Bo: It costs $40. {second}").turns))
    remarks = [remark_of(sentence, said) for sentence in said]
    assert summary_of(remarks, ("says it costs $40", None), said, (1, score)) == summary


def test_a_lesser_sentence_stays_if_the_next_speaker_replies_to_it():
    lines = "Bo: The kettle is fine. Red toaster, cracked lid.", "Ana: Throw the whole lot away."
    said = sentences_of(split_passages(conversation_of(*lines).turns))
    texts = "says the kettle is fine", None, "advises throwing the lot away"
    assert "toaster" in summary_of([remark_of(sentence, said) for sentence in said], texts, said, (1, 0.5, 1))


@pytest.mark.parametrize(
    ("said", "reported"),
    [
        ("I'll send you my number.", "says they will send Speaker B their number"),
        ("I’m late, and I was ill.", "says they are late, and they were ill"),
        ("Your router is old, so you need a new one.", "says Speaker B's router is old, so Speaker B needs a new one"),
        ("It opens at 9 am on help.me/us.", "says it opens at 9 am on help.me/us"),
        ("And the fee is $4.", "says the fee is $4"),
        ("I told them that I would pay.", None),
        ("He said I was next.", None),
        ("It ships from the US.", None),
        ("We finished Phase I today.", None),
        ("It works if you restart.", None),
        ("I really am late.", None),
        ("It was Friday, wasn't it.", None),
        ("Is it Friday?", None),
        ("Send me the form.", None),
        ("i paid it you said no", None),
    ],
)
def test_a_plain_statement_is_reported_by_rule_unless_a_pronoun_could_be_misread(said, reported):
    assert recast(said, has_listener=True) == reported
    assert recast(said, has_listener=False) == (None if reported and "Speaker B" in reported else reported)


@pytest.mark.parametrize(
    "said", ["We could move the buttons and", "So the price is , uh .", "It needs a {gap} .", "We limit 1/3"]
)
def test_a_sentence_that_breaks_off_is_not_paraphrased(said):
    remark = last_remark("Ana: Hello.", f"Bo: {said}")
    assert not keeps_paraphrase_rules(draft("says so"), remark)
    assert keeps_paraphrase_rules(draft("says so"), last_remark("Ana: Hello.", f"Bo: {said.rstrip(' .')} more."))


@pytest.mark.parametrize(
    ("said", "right", "wrong"),
    [
        ("Can I send you the fixed version?", "offers to send the fixed version", "asks for the fixed version"),
        ("Hello there, kindly give a number to ring.", "asks for a number to ring", "can ring a number"),
    ],
)
def test_an_offer_and_a_request_keep_their_direction(said, right, wrong):
    remark = last_remark("Ana: Hello.", f"Bo: {said}")
    assert keeps_paraphrase_rules(draft(right), remark) and not keeps_paraphrase_rules(draft(wrong), remark)


@pytest.mark.parametrize(("mark", "kept"), [("", True), ("2/2 ", False), ("(2/2) ", False)])
def test_the_rest_of_a_cut_message_is_not_reworded_alone(mark, kept):
    remark = last_remark("Ana: Hello.", f"Bo: {mark}rooms are available to book.")
    assert keeps_paraphrase_rules(draft("says rooms are available to book"), remark) is kept
