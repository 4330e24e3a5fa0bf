"""Patterns of the keywords in headers and annotations, in the languages that compilers commonly use.

Keywords only decide a choice that the values leave open, so a table in another language is still read.
"""
# ruff: noqa: RUF001

import re

from frpcurate.core.years import YEAR_REGEX


def _compile_keywords(words: str, unspaced_words: str = "") -> re.Pattern[str]:
    """Return a pattern that matches one of `words` as a whole word, or one of `unspaced_words` anywhere.

    Both are lists of regular expressions, separated by spaces. The latter are in scripts without spaces.
    """
    pattern = rf"(?<![^\W\d_])(?:{'|'.join(words.split())})(?![^\W\d_])"
    return re.compile("|".join([pattern, *unspaced_words.split()]), re.IGNORECASE)


AUTHOR = _compile_keywords(
    "authors? autor(?:e[ns]?|i)? auteurs? researchers? investigators? forscher verfasser chercheurs? "
    "investigador(?:es)? study studies studie étude estudi?o citations? yazar(?:lar)? автор\\w*",
    "作者 研究者 著者 저자 연구자",
)
REFERENCE = _compile_keywords(
    r"ref+(?:s|er+[ae]n\w+)? r[ée]f[ée]r[eê]n\w+ papers? publications? articles? literat\w+ "
    r"riferiment\w kaynak источник литература",
    "文献 文獻 论文 論文 出典 문헌 논문",
)
SOURCE = _compile_keywords(
    "sources? quelle fuente fonte bron origin lab laboratory program(?:me)? campaign series group doi "
    "pmid pubmed",
    "来源 來源 出处 출처",
)
TITLE = _compile_keywords("titles? titel titre t[íi]tulo", "题目 标题")
# In field data, the tests of one site play the part of a study.
SITE = _compile_keywords(
    "sites? boreholes? stations? projects? standort chantier sitio", "场地 場地 站点 钻孔 地点"
)
# The columns of a bibliography, other than authors, titles and years.
BIBLIOGRAPHIC = _compile_keywords("vol(?:ume)? issue pages? pp journal publisher isbn issn", "期刊 杂志 页码")
YEAR = _compile_keywords("year yr date jahr ann[ée]e a[ñn]o anno jaar yıl год", "年 연도")
SPECIMEN = _compile_keywords(
    r"spec(?:i\w*m\w*)? samples? labels? designation notation mark names? bez\w* versuch\w* probe\w* "
    r"prüfkörper [ée]prouvettes? esp[ée]cimen\w* probetas? muestras? provin[oi] amostras? numune образец",
    "试件 試件 试样 試體 試験体 供試体 名称 名稱 실험체 시험체",
)
SPECIMEN_ALONE = re.compile(rf"^(?:{SPECIMEN.pattern})(?:\W*(?:id|no|nr|number|name))?\W*$", re.IGNORECASE)
IDENTIFIER = _compile_keywords(
    "id no nr nb num number nummer num[ée]ro código code index key test", "编号 編號 序号 番号 번호 # № n°"
)
# A count, such as `Number of authors`, which numbers no study.
COUNT = re.compile(r"\b(?:no|nr|num|number)\.? of \w+s\b", re.IGNORECASE)
FILLER_WORDS = _compile_keywords("of the data de[lrs]? du da do di")
# The words of which the header of a column of reference numbers consists.
NUMBERED_STUDY = re.compile(
    "|".join(regex.pattern for regex in (AUTHOR, REFERENCE, SOURCE, SITE, IDENTIFIER, FILLER_WORDS)),
    re.IGNORECASE,
)
REMARK = _compile_keywords(
    r"notes? remarks? comments? observa\w+ tags? files? url link bemerkung\w* remarques? notas?",
    "备注 備註 備考 비고",
)
KIND = _compile_keywords(
    r"types? typ tipo kind shapes? forme?a? modes? class category material method section "
    r"failure config\w* units?",
    "类型 類型 形式 形状 種類 模式",
)
FORCE_UNIT = re.compile(r"[(\[ _](?:[kKM]?N|kips?|lbf|tonf|tf)(?:[ .·*-]?(?:m|mm|in|ft))?[)\]]?\s*$")

_STATISTIC = (
    r"(?:sub|grand )?totals?|sum|mean|average|avg|ave|median|min(?:imum)?|max(?:imum)?|range|count|variance"
    r"|s\.?d|st\.?d?\.? ?(?:dev)?|standard deviation|c\.?o?\.?v|coeff\w*\.? of variation|skewness|kurtosis"
    r"|summe|gesamt|mittel(?:wert)?|standardabweichung|moyenne|somme|[ée]cart.type|m[ée]dia|promedio|suma"
    r"|m[íáa][nx]imo|totale|ortalama|toplam|среднее|итого|всего"
    r"|平均[值値]?|均值|最[大小][值値]?|[合总總小][计計]|[标標][准準]偏?差|变异系数|평균|합계|최[대소]값?|표준편차"
)
# These two are matched against whole columns, so they are RE2 patterns.
SUMMARY = rf"(?i)^(?:overall )?(?:{_STATISTIC})\.?(?: values?| of .{{1,30}}| ?\(.{{1,20}}\))? ?[:=]?$"
DITTO = r"(?i)^(?:[\"“”„〃]|''|,,|-\"-|ditto|do\.|idem|ibid\.?|dito|dto\.?|same|as above|同上)$"

DOI = re.compile(r"\b10\.\d{4,}/\S+")
LINK = re.compile(rf"{DOI.pattern}|^https?://")
CITATION = re.compile(
    rf"\bet\.? ?al\b|\w (?:and|und|et|y|e) [A-Z]|\w ?& ?\w|\[\d+\]|[^\W\d_]{{2}}[\s,.(_]*{YEAR_REGEX.pattern}"
    r"|等|ほか|и др|\b10\.\d{4,}/|^https?://"
)
SURNAME = re.compile(r"[^\W\d_a-z][^\W\d_A-Z]{2,}")
LETTER = re.compile(r"[^\W\d_]")
# A force that is applied before the test, and so is no result of it.
APPLIED = re.compile(r"axial|prestress|preload|vertical|gravity|normalkraft|轴|軸|^[NP]\b", re.IGNORECASE)
RESULTS = re.compile(r"result|response|backbone|ergebnis|r[ée]sultat|结果|結果", re.IGNORECASE)
OUTCOME = re.compile(
    r"pred|calc|theor|error|fail|versagen|破[坏壞壊]|计算|計算|预测|(?<![a-z])exp\b|^[A-Z][_ ,]?(?:exp|test)",
    re.I,
)
