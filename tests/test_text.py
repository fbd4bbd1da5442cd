"""Sentences, quotes, prompts and the rules on written summaries."""

import pytest
from conftest import conversation_of
from hypothesis import given
from hypothesis import strategies as st

from gistgrid import Turn
from gistgrid.engine import prompts
from gistgrid.engine.facts import keeps_rules, unsupported_facts
from gistgrid.engine.language import detect_language
from gistgrid.engine.quotes import key_sentences, quote, trim
from gistgrid.engine.sentences import MAX_SENTENCE_WORDS, sentences_of, split_passages, split_sentences
from gistgrid.engine.writer import Brief, Draft

TEXT = st.lists(st.sampled_from(["and", "Dr.", "it", "ends.", "so,", "why?", "x" * 300, "好。", "\n"]), max_size=300)


def sentences(*lines):
    return sentences_of(split_passages(conversation_of(*lines).turns))


@given(st.lists(TEXT.map(" ".join) | st.text()))
def test_passages_hold_every_character_of_every_turn(texts):
    found = sentences_of(split_passages([Turn(speaker="A", text=text) for text in texts]))
    assert [s.position for s in found] == list(range(len(found)))
    assert all(len(s.text.split()) <= MAX_SENTENCE_WORDS for s in found)
    for turn, text in enumerate(texts):
        assert "".join("".join(s.text.split()) for s in found if s.turn == turn) == "".join(text.split())


def test_notes_of_sounds_are_no_words():
    said = sentences("Ana: {vocalsound}", "Bo: Send {disfmarker} send [Laughter] the {name} form to [inaudible].")
    assert [(s.turn, s.text) for s in said] == [(1, "Send send the {name} form to [inaudible].")]


def test_a_reply_address_is_no_word_between_two_people():
    lines = "Ana: @Shop it broke", "Bo: @ana_7 Sorry!", "Ana: @Shop is useless", "Ana: @Shop is it fixed?"
    assert [s.text for s in sentences(*lines)] == ["it broke", "@ana_7 Sorry!", "@Shop is useless", "is it fixed?"]
    assert sentences(*lines, "Cy: Mine too.")[0].text == "@Shop it broke"


def test_a_signature_is_not_quoted_as_a_cue():
    said = sentences("Agent: I passed on your note. Chris.", "Customer: That's good.")
    assert quote(said[-1:], said) == "That's good."


def test_abbreviations_and_decimals_end_no_sentence():
    assert split_sentences("Dr. Okoye charged $3.50. Why?") == ["Dr. Okoye charged $3.50.", "Why?"]
    assert len(split_sentences("It applies in the U.K. until June.")) == 1


def test_a_link_or_an_email_address_must_be_copied_exactly():
    brief = Brief(tuple(sentences("Bo: See https://shop.example/help, or write to care@shop.example.")), "Bo")
    assert not unsupported_facts("Bo gives https://shop.example/help, and care@shop.example.", brief)
    changed = unsupported_facts("Bo gives http://shop.example/help and cares@shop.example.", brief)
    assert changed == ["http://shop.example/help", "cares@shop.example"]


@pytest.mark.parametrize(
    ("said", "trimmed"),
    [
        ("Um, so, the lid is, like, broken.", "The lid is, broken."),
        ("Well, I like it.", "I like it."),
        ("No, the ER was closed.", "No, the ER was closed."),
        ("Um.", "Um."),
        ("I I think the the , the goal is 5 , 5 .", "I think the goal is 5, 5."),
        ("I know that that is the theme.", "I know that that is the theme."),
    ],
)
def test_trimming_removes_only_filler(said, trimmed):
    assert trim(said) == trimmed


def test_a_bare_answer_is_quoted_with_its_question():
    said = sentences("Agent: Shall I cancel the order?", "Customer: Yes.")
    assert quote(said[1:], said) == "[Shall I cancel the order?] Yes."


def test_a_quoted_figure_brings_its_correction():
    said = sentences("Agent: The fee is $40.", "Customer: Oh.", "Agent: Sorry, I misread. It is $14.")
    scores = {0: 0.9, 1: 0.1, 2: 0.1, 3: 0.1}
    assert quote(key_sentences(said, scores, "Agent"), said) == "The fee is $40. … Sorry, I misread. It is $14."


@pytest.mark.parametrize(
    ("lines", "best", "needed"),
    [
        (("A: There is a $20 return fee.", "B: Come on.", "A: Fine, I'll waive it."), 0, "waive it"),
        (("A: The oven costs £65 to clean.", "B: It was worse.", "A: Forget the oven."), 0, "Forget the oven"),
        (("A: 1/2 After that they won't be", "A: 2/2 available to book on the hotel website."), 1, "won't be"),
        (("B: Cut it.", "A: No worries, I'll do it Wednesday."), 1, "[Cut it.]"),
    ],
)
def test_a_key_sentence_brings_what_withdraws_or_explains_it(lines, best, needed):
    said = sentences(*lines)
    scores = {s.position: float(s.position == best) for s in said}
    assert needed in quote(key_sentences(said, scores, "A"), said)


@given(st.lists(st.sampled_from(["spk_0", "spk_1", "+44 7700 900123", "Speaker B", "Ana", "客服"]), min_size=1))
def test_odd_labels_are_hidden_from_the_writer_and_restored(labels):
    aliases = prompts.Aliases(sentences(*(f"{label}: Hello." for label in labels)))
    text = " thanks ".join(labels)
    assert aliases.hide(text).replace(" ", "").isalpha() and aliases.hide(text).isascii()
    assert aliases.restore(aliases.hide(text)) == text


def test_a_cell_prompt_marks_the_other_speakers_words():
    said = sentences("Ana: It broke.", "Bo: I will fix it.")
    prompt = prompts.cell_prompt(said, "Bo", prompts.Aliases(said))
    assert prompt == "Summarize what Bo says. (Ana: It broke.) Bo: I will fix it."


BRIEF = Brief(tuple(sentences("Ana: I paid $39 for 12 mugs on Monday.", "Bo: I will ask Priya.")), "Ana")


@pytest.mark.parametrize(
    ("summary", "unsupported"),
    [
        ("Ana paid $39 for 12 mugs on Monday, and Bo will ask Priya.", set()),
        ("Ana paid $93.", {"93", "$93"}),
        ("Ana paid $12.", {"$12"}),
        ("Ana paid £39.", {"£", "£39"}),
        ("Ana paid on Tuesday.", {"tuesday"}),
        ("Ana paid twice and will ask Omar.", {"twice", "omar"}),
    ],
)
def test_numbers_dates_and_names_must_be_in_the_source(summary, unsupported):
    assert set(unsupported_facts(summary, BRIEF)) == unsupported


@pytest.mark.parametrize(
    ("summary", "finished", "kept"),
    [("Ana paid for mugs.", True, True), ("Bo paid for mugs.", True, False), ("Ana paid for", False, False)],
)
def test_a_cell_must_be_whole_and_about_its_speaker(summary, finished, kept):
    assert keeps_rules(Draft(summary, "", -0.1, finished), BRIEF) is kept


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("I was charged twice and I want one of them back.", "en"),
        ("ok thx", "en"),
        ("我的订单还没有发货，请帮我查一下。", "zh"),
        ("Me han cobrado dos veces y quiero que me devuelvan el dinero cuanto antes.", "es"),
    ],
)
def test_language(text, language):
    assert detect_language([Turn(speaker="A", text=text)]) == language


def test_an_unpunctuated_question_is_quoted_with_its_answer():
    said = sentences("Ana: can i book it today", "Bo: Unfortunately not, the form only opens on Friday.")
    assert quote(said[1:], said) == "[can i book it today] Unfortunately not, the form only opens on Friday."


def test_a_quote_keeps_what_its_pronoun_refers_to():
    said = sentences("Bo: The sofa ships in May.", "Ana: Fine.", "Bo: The lamp is in stock. It comes on Friday.")
    scores = {0: 0.9, 1: 0.1, 2: 0.1, 3: 0.9}
    assert key_sentences(said, scores, "Bo") == [said[0], said[2], said[3]]


def test_an_answer_after_a_hesitation_is_quoted_with_its_question():
    said = sentences("Ana: Even at the login?", "Bo: Oh. No. No, there I'd block.")
    assert quote(said[-1:], said) == "[Even at the login?] No, there I'd block."


def test_a_pronoun_that_points_at_anothers_words_brings_them():
    said = sentences("Ana: We could buy flashing signs.", "Bo: People ignore them after a fortnight.")
    assert quote(said[1:], said) == "[We could buy flashing signs.] People ignore them after a fortnight."


def test_a_stray_fragment_is_not_quoted_beside_a_full_point():
    said = sentences("Mo: Sunday morning?", "Jo: Too early.", "Mo: I booked the big room for the band.")
    assert key_sentences(said, {0: 0.9, 1: 0.1, 2: 0.9}, "Mo") == said[2:]


@pytest.mark.parametrize(("before", "kept"), [("Jo: Fine by me.", True), ("Jo: Who pays for the hall?", False)])
def test_a_short_whole_sentence_takes_a_spare_place_unless_it_answers_a_question(before, kept):
    said = sentences("Mo: I booked the big room for the band.", before, "Mo: I have the deposit at home.")
    assert (said[2] in key_sentences(said, {0: 0.9, 1: 0.1, 2: 0.9}, "Mo")) is kept


def test_a_short_sentence_does_not_push_out_a_full_one():
    full = ("Mo: I booked the big room.", "Mo: The drummer moved to Leeds.", "Mo: Tickets cost nine pounds.")
    said = sentences(*full, "Mo: I have the deposit at home.")
    assert key_sentences(said, {0: 1.0, 1: 0.6, 2: 0.6, 3: 1.0}, "Mo") == said[:3]
