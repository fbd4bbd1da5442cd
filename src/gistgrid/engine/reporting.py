"""Chinese summaries: the key sentences themselves, turned into reported speech by rules. No fact is added."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gistgrid.engine import chinese
from gistgrid.engine.compose import Wording, found_to_show
from gistgrid.engine.embedder import Embedder
from gistgrid.engine.naming import name_topic
from gistgrid.engine.outline import Outline
from gistgrid.engine.quotes import cue_of, trim
from gistgrid.engine.sentences import Sentence
from gistgrid.request import Request

_ASKS, _ANSWERS, _SAYS = "询问", "回答", "表示"
_ANSWERED_WITHIN = 6  # sentences
_OFFERS_HELP = re.compile(r"帮[到助]?[您你]|为[您你](?:效劳|服务)|什么问题|咨询之前")
_CLAUSE_END = re.compile(rf"[，。！？；!?~～]+|,(?!\d)|(?<=[{chinese.HAN}]) +(?=[{chinese.HAN}])")
_COURTESY = re.compile(
    r"(?:还有|另外|对了|亲爱的(?:客户|顾客)?|尊敬的(?:客户|顾客|用户|商家)|亲+|[您你]好|喂|在[吗么]|是这样的?|[嗯恩哦噢啊呃额哎]+|请问|"
    r"(?:实在|真的|真是|非常|十分|很)?(?:抱歉|不好意思|对不起)了?|(?:还)?请?您?(?:稍等|谅解|放心)(?:一?下|片刻)?|"
    r"(?:非常|十分)?(?:感谢|谢谢)[您你]?(?:的(?:理解|支持|配合|耐心等待))?|(?:辛苦|麻烦)[您你]了|让您久等了|"
    r"给您(?:带来|造成|添)的?(?:不便|麻烦)了?|很高兴为您服务|[哦呢哈呀啦])*"
)
_ASKING_OPENER = re.compile(
    r"^(?:那|我)?(?:还)?(?:想|要|麻烦)?(?:请问|问|咨询|请教)(?:一下|下)|^(?:那|我想)?请问|^我?想问(?!题)"
)
_ADDRESS = re.compile(r"^(?:亲爱的|[您你]好|亲亲|亲(?=[您你这我请]))+|(?<![父母相探乡])亲+$")
_PARTICLES = re.compile(r"(?<=..)(?<![干毛])[哦噢喔呢哈啊呀啦嘛哟]+$")
_SELF = re.compile(r"(?<![自忘])我(?:自己|这边|(?![们們国方司行院校市省]))")
_LISTENER = re.compile(r"(?<!迷)[你您](?![们們好])")
# After these, "I" and "you" may be someone else's words.
_REPORTS_ANOTHER = re.compile(r"(?:[说說讲问写喊]|显示|提示|[“「\"]).*[我你您]")
# Help desks call themselves 小妹 and 妹子; without a 您 that may be a real sister.
_OPENING_SELF = re.compile(
    r"^(?:那|所以)?(?:(?:我|小妹|妹子)?这边|我|(?:小妹|妹子)(?=.*您))"
    r"(?=[想要会就先再也还已刚现来帮给为把在是不没无能可看查建尝明今马稍买])"
)


@dataclass(frozen=True)
class Reporter:
    embedder: Embedder

    def word(self, outlines: Sequence[Outline], request: Request) -> Wording:
        wording = Wording({}, {})
        for outline in outlines:
            for topic in found_to_show(outline, request):
                wording.labels[topic.row] = name_topic(topic, outline.sentences, self.embedder)
            for part in outline.parts if request.style != "quoted" else ():
                wording.written[part] = report(part.key, outline.sentences)
        return wording


def report(chosen: Sequence[Sentence], conversation: Sequence[Sentence]) -> str:
    """As in 用户询问能否退货。客服回答七天内可以退。"""
    speakers = {sentence.speaker for sentence in conversation}
    shown = {sentence.position for sentence in chosen}
    text = ""
    last: Sentence | None = None
    for sentence in chosen:
        others = speakers - {sentence.speaker}
        listener = others.pop() if len(others) == 1 else "对方"
        said, verb = _reported(sentence, listener), _verb(sentence, conversation, chosen[0].speaker == listener)
        if (cue := cue_of(sentence, conversation)) and cue.position not in shown:
            shown.add(cue.position)
            text += f"。{sentence.speaker}就“{_bare(cue.text)}”{verb}{said}"
        elif last and (last.speaker, last.position + 1) == (sentence.speaker, sentence.position):
            turning = _ASKS if sentence.is_question else _SAYS
            text += f"，{turning * (last.is_question != sentence.is_question)}{said}"
        elif last and (last.speaker, last.is_question) == (sentence.speaker, sentence.is_question):
            text += f"；{said}"  # something was said between the two
        else:
            text += f"。{sentence.speaker}{verb}{said}"
        last = sentence
    return text[1:] + "。"


def _verb(sentence: Sentence, conversation: Sequence[Sentence], replies: bool) -> str:
    if sentence.is_question:
        return _ASKS
    if replies:
        return _ANSWERS
    recent = conversation[max(sentence.position - _ANSWERED_WITHIN, 0) : sentence.position]
    asked = (s for s in recent if s.speaker != sentence.speaker and s.is_question)
    return _ANSWERS if any(not _OFFERS_HELP.search(question.text) for question in asked) else _SAYS


def _bare(text: str) -> str:
    """Without greetings, apologies and the particles that only soften."""
    clauses = [clause.strip() for clause in _CLAUSE_END.split(trim(text))]
    kept = (
        _PARTICLES.sub("", _ADDRESS.sub("", _ASKING_OPENER.sub("", c))) for c in clauses if not _COURTESY.fullmatch(c)
    )
    return "，".join(filter(None, kept)) or text.rstrip("。，")


def _reported(sentence: Sentence, listener: str) -> str:
    text = _bare(sentence.text)
    if _REPORTS_ANOTHER.search(text) or not chinese.is_chinese(text):
        return f"“{text}”"
    return _LISTENER.sub(lambda _: listener, _SELF.sub("自己", _OPENING_SELF.sub("", text)))
