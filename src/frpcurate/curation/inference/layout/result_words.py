"""The words and symbols by which a header describes a result of a test, or one of its conditions.

The word patterns are searched in the result of `split_words`; the symbol patterns in the header itself.
"""
# ruff: noqa: RUF001

import re

from frpcurate.curation.profiling.header_words import compile_words

# The compiler has marked the column as the variable to predict.
DECLARED_TARGET = re.compile(
    r"^(?:the )?(?:target|output|response|outcome|dependent variable|zielgr(?:ö|oe)sse|输出|目标)s?"
    r"\W*(?:\d|\(.*|(?:variable|value|parameter|feature)s?|data|变量|参数)?$"
    r"|\((?:target|output|response)\)"
)
# The same for a group of columns that a model reads.
DECLARED_INPUT = compile_words("inputs? features? predictors? conditions", "输入 条件")
EXPERIMENTAL = re.compile(
    r"(?:test|exp(?![oal])|meas|obs(?!erva))(?![a-z]*\W*(?:temp|time|age\b|speed|rate\b|freq|dur|press|cond\w*n))"
    r"|versuch|essai|ensayo"
    r"|试验|試驗|实测|実験|실험"
)
LIMIT_STATE = compile_words(
    r"ult\w* fail\w* peak maximum rupture fracture results? bruch\w*", "极限 極限 破坏 峰值 最大"
)
# A symbol with the subscript of a final or greatest value, such as Pu, M_u or Vmax.
# Cu, Au and the like are chemical elements.
ULTIMATE_SYMBOL = re.compile(r"^(?![ACELR]u)[A-Zτσ][_ ,]?(?:u|ult|max)(?![^\W_])|^[VMNPF]_?R\b")
# Any symbol with the subscript of a state that the test reaches, such as dcr, eps_max or s_peak.
STATE_SYMBOL = re.compile(r"^[^\W\d_]{1,5}?[_ ,]?(?:max|cr|ult|peak)(?![^\W\d_])")

# Quantities that are measured to rate a specimen, and are seldom a setting of the test.
PERFORMANCE = compile_words(
    r"capacit\w+ conductivity resistivity diffusivity permeability permeance selectivity conversion "
    r"efficiency removal recovery rejection uptake solubility activity toughness hardness ductility "
    r"elongation life lifetime endurance damping shrinkage creep(?!\ time) yield(?!\W*(?:str|point|load)) "
    r"(?:bond|shear|flexural|punching|adhesion|adhesive|impact|fatigue|pull\W?out)\W*(?:strength|stress) "
    r"(?:diffusion|migration|friction|transfer)\W*coefficient (?:corrosion|wear|growth|reaction)\W*rate "
    r"band\W?gap n?cycles tragfähigkeit performance score productivity production capacitance retention "
    r"degradation inhibition permeation penetration settlement scour erosion enhancement "
    r"(?:ad|bio)?sorption(?!\W*(?:t[ei]m|type)) adsorbed",
    "承载力 耐力 粘结强度 抗剪强度 扩散系数 渗透系数 电导率 导热系数 效率 产率 寿命 "
    "去除率 截留率 选择性 转化率 吸附量 沉降",
)
# Quantities that are the result of one kind of test, and a property of a constituent in another.
PROPERTY = compile_words(
    r"strength resistance modulus stiffness stress strain energy viscosity velocity flux potential "
    r"absorption emissions? slump rate "
    r"\w*festigkeit résistance resistencia",
    "强度 強度 模量 通量",
)
# Quantities that the experimenter sets.
CONDITION = compile_words(
    r"temp temperature temperatur pressure time duration age frequency speed humidity ph dose dosage "
    r"content fraction concentration amount length width depth height thickness diameter radius span "
    r"amplitude spacing size area volume angle cover latitude longitude elevation count number\W+of no\W+of",
    "温度 溫度 时间 龄期 掺量 含量 用量 长度 宽度 厚度 高度 直径 半径 压力 浓度",
)
# A response of the specimen, which is not known before the test.
RESPONSE = compile_words(
    r"deflection displacement slip drift rotation crack\w* dissipat\w+ durchbiegung", "挠度 位移 滑移 裂缝"
)
# A value before the test, and one after it or a difference between the two.
BEFORE_TEST = compile_words("initial inlet influent applied nominal", "初始")
AFTER_TEST = compile_words(
    r"final residual remaining outlet effluent equilibrium loss gain change reduction critical",
    "残余 剩余 损失 临界",
)
OUTCOME_PATTERNS = (PERFORMANCE, RESPONSE, AFTER_TEST)
# The scatter of another column, or the number of its replicates.
STATISTIC = compile_words(
    r"std stdev stddev sd sem cov variance deviation error err uncertainty replicates?", "标准差 误差"
)
# The header of a class label, which may also be that of a setting.
CLASS_LABEL = re.compile(
    r"^(?:class|label)$|\?$"
    r"|\b(?:status|state|regime|pattern|phases?|stability|rating|observed|classification)$"
)
BINARY_VALUE = re.compile(r"^(?:[01](?:\.0+)?|-1|y(?:es)?|no?|true|false|pass|fail|是|否)$", re.IGNORECASE)
# A category that describes how the test ended.
OUTCOME_CATEGORY = compile_words(
    r"fail\w* outcome results? occurr\w+ damage run\W?out versagen\w* bruch\w* rupture falla",
    "破坏 破壞 破壊 失效",
)
