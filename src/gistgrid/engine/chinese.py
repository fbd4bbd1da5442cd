"""Chinese text, which has no spaces: its words, sentences and questions."""

import re
from collections.abc import Iterator

HAN = "\u3400-\u9fff"
FUNCTION_WORDS = frozenset(
    """的 地 得 了 着 过 吗 呢 吧 啊 呀 哦 噢 喔 哈 啦 嘛 呃 额 嗯 恩 哎 唉 喂 么 亲 亲亲 亲爱 我 你 您 他
    她 它 咱 我们 你们 他们 她们 咱们 自己 这 那 这个 那个 这些 那些 这样 那样 这么 那么 这边 那边 这里
    那里 这儿 那儿 这是 那是 是 是的 就是 就是说 在 有 和 跟 与 及 或 或者 也 都 就 还 又 再 才 很 挺 太
    更 把 被 给 让 对 从 向 往 到 为 以 于 而 但 但是 不过 可是 所以 因为 然后 而且 其实 反正 个 一个
    一下 一些 下 些 会 要 能 好 好的 行 请 请问 您好 你好 谢谢 什么 怎么 的话 来 去 说 嗎 這 們 個 請
    謝謝""".split()
)
_MAX_SENTENCE_CHARACTERS = 64
_MIN_PIECE_CHARACTERS = 12

_CHARACTER = re.compile(f"[{HAN}]")
_OTHER_WORD = re.compile(rf"[^\W\d_{HAN}]+")
_KANA_OR_HANGUL = re.compile("[\u3040-\u30ff\uac00-\ud7af]")
_SENTENCE = re.compile(rf".+?(?:(?:[。！？；!?]|(?<=[{HAN}])\.(?!\d))[。！？!?.]*[”’」）)]*|$)")
_CLAUSE_OPENERS = frozenset("然后 但是 不过 所以 另外 还有 而且 如果 因为 那 那个 好的 对了 就是".split())
_ASKS = re.compile(
    r"[吗嗎]|(?<![什怎这那要多])么$|请问|請問|如何|是否|能否|可否|(.)不\1(?!然)|有没有|"
    r"了没有?$|(?:能|可以|有货).*(?<![我你您他她就还也都并绝毫，])不$|"
    r"(?<![没不])(?:什么|什麼|怎么|怎麼|怎样|咋|啥|多少|多久|多长时间|哪[里儿个天些种]|几[点号]|何时)(?![的都也])"
)
_SPACE_AFTER_STOP = re.compile("(?<=[。！？；，]) (?!…)")


def characters(text: str) -> int:
    return 0 if text.isascii() else len(_CHARACTER.findall(text))


def is_chinese(text: str) -> bool:
    """Whether its characters outnumber other words. Japanese and Korean use them too, beside their own letters."""
    count = characters(text)
    return count > 0 and count >= len(_OTHER_WORD.findall(text)) and 10 * len(_KANA_OR_HANGUL.findall(text)) < count


def words(text: str) -> list[str]:
    """Pieces that, joined, are the text again."""
    import rjieba  # loads its dictionary, which English need not wait for

    return rjieba.cut(text)


def tagged_words(text: str) -> list[tuple[str, str]]:
    """Each word with jieba's tag for its part of speech."""
    import rjieba

    return rjieba.tag(text)


def split_sentences(text: str) -> list[str]:
    pieces = (
        piece.strip() for sentence in _SENTENCE.findall(" ".join(text.split())) for piece in _split_run_on(sentence)
    )
    return [piece for piece in pieces if piece]


def _split_run_on(text: str) -> Iterator[str]:
    """At a comma or, in raw speech recognition, where a clause is likely to start."""
    while len(text) > _MAX_SENTENCE_CHARACTERS:
        place, cuts = 0, [(0, _MAX_SENTENCE_CHARACTERS)]
        for word in words(text[:_MAX_SENTENCE_CHARACTERS]):
            if place >= _MIN_PIECE_CHARACTERS:
                after_pause = text[place - 1] in "，, " and not word[0].isdigit()
                cuts.append((3 if after_pause else 2 if word in _CLAUSE_OPENERS else 1, place))
            place += len(word)
        _, cut = max(cuts)
        yield text[:cut]
        text = text[cut:]
    yield text


def is_question(sentence: str) -> bool:
    """Chats and speech recognition leave out the question mark, so without a full stop the words decide."""
    ending = sentence.rstrip("”’」）)！! ")
    if ending.endswith(("。", "；")):
        return ending[:-1].endswith(("吗", "嗎"))
    return ending.endswith(("？", "?")) or bool(_ASKS.search(ending))


def closed_up(text: str) -> str:
    """Without the spaces that joining sentences left after full-width marks."""
    return _SPACE_AFTER_STOP.sub("", text)
