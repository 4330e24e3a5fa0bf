"""The words of a header that say what kind of number its column holds.

Each pattern is searched in the result of `split_words`.
"""

import re
import unicodedata

_WORD_BOUNDARY = re.compile(r"_|(?<=[a-z]{2})(?=[A-Z])")


def compile_words(words: str, unspaced_words: str = "") -> re.Pattern[str]:
    """Match any of `words` as a whole word, or any of `unspaced_words` anywhere."""
    whole_words = rf"(?<![^\W\d])(?:{'|'.join(words.split())})(?![^\W\d])"
    return re.compile("|".join([whole_words, *unspaced_words.split()]))


_CODE_WORD = compile_words(
    "types? typ tipo modes? class category code flag shape configuration", "类型 類型 形式 模式"
).pattern
# `Failure type` and `Type of test` hold codes, but `Type 1 bars` holds a count.
CODE = re.compile(rf"(?:{_CODE_WORD})(?:\W*$| of )")
# Each study chooses its own texts under such a header.
LABEL = compile_words("ids? identifier labels? designation notation", "编号 編號 記号")
REFERENCE = compile_words("refs? references? papers? publications? literature", "文献 文獻 论文 論文")
YEAR = compile_words("year yr jahr", "年份")
COMPUTED = compile_words(
    "calc calcd calculated computed pred predicted prediction theor theoretical estimated imputed simulated "
    "fitted berechnet",
    "计算 計算 预测 預測 理论",
)
# Quantities on a scale whose zero is arbitrary.
SIGNED = compile_words(
    "temp temperature temperatur latitude longitude lat lon elevation altitude log ln lg", "温度 溫度"
)
# Quantities that a control specimen has none of.
AMOUNT = compile_words(
    "content dose dosage concentration conc amount addition loading time duration pressure flow cycles",
    "掺量 含量 用量 浓度",
)
# Coordinates along which successive rows are sampled.
TIME = compile_words("time age days? weeks? months? years? hours? cycles? step", "时间 時間 龄期")
POSITION = compile_words("depth distance position elevation altitude wavelength", "深度 距离")
DIMENSIONLESS = compile_words(
    "ratio fraction strain eps epsilon index coefficient factor percent percentage content",
    "% / ε 比 率 应变 系数",
)

_IDENTIFIER = compile_words(
    "id ids identifier ref reference doi pmid isbn cas serial", "编号 編號 序号 番号 번호"
)
# `Site no.` identifies a site, but `No. of bars` and `layer number` count parts.
_NUMBERED_ITEM = re.compile(
    r"(?:^|(?:test|specimen|sample|site|study|paper|source|record|entry|row|run|batch|lot|mix|series|group"
    r"|case|data|experiment|lab|catalog|catalogue)\W*)(?:no|nr|nb|num|number|index|#)\W*$"
)
_REFERENCE_VALUE = re.compile(r"^ref(?:erence)?\W+(?!no\b|nr\b|nb\b|num|id\b|#)\w|\b(?:per|of)\b|/")


def split_words(header: str) -> str:
    """Return `header` in lower case, with a space between the words of `SiteID` or `site_id`."""
    return _WORD_BOUNDARY.sub(" ", unicodedata.normalize("NFKC", header)).casefold().strip()


def names_identifier(words: str) -> bool:
    """Return whether the header `words` name an identifier."""
    if _NUMBERED_ITEM.search(words):
        return True
    return bool(_IDENTIFIER.search(words)) and not _REFERENCE_VALUE.search(words)
