# The names under which papers and databases give a quantity, for `audit --papers`.
#
# Two headers fit if they can name the same quantity. A symbol may stand for several quantities.
#   symbols    a pattern for a whole symbol: lower case, no punctuation, Greek letters spelled out
#   words      a pattern to find in a header or a sentence, in lower case
#   dimension  a family of config/units/families.py; omit it for any other quantity
format: 1

# Marks a result that was computed, which never confirms a measured one.
calculated:
  symbols: '[vpnfm]u?(cal|calc|pred?|th|theo|fe[am]|num|code|aci|ec\d|aisc)|[vpnm]u?(c|fe)'
  words: '\bcalc?\b|calculat|predict|theor|analyt|numerical|simulat|\bfe[am]?\b|\baci\b|\bec ?\d|eurocode|\baisc\b|计算|理论|模拟|計算|rechn'
# Overrides a symbol that looks calculated.
measured:
  words: 'measured|experiment|\btest\b|实测|试验|実験'

quantities:
  concrete strength:
    symbols: 'fc[kmuowy]?|fcm?(cyl|cube?|test|28|150)|fcu(k|m|test|28|100|150)|f1c|fc[08]|fe|sigma[bc]|csigmab|rb'
    words: 'concrete.{0,25}strength|strength of.{0,12}concrete|(cylinder|cube|compressive) strength|混凝土.{0,8}[强強]度|[抗圧][压縮][强強]度|立方.{0,2}强度|druckfestigkeit'
    dimension: stress
  concrete tensile strength:
    symbols: 'fct(m|k|d|sp|f|fl)?|ft|fsp|fr'
    words: 'splitting|split.cylinder|modulus of rupture|flexural strength|concrete tensile|劈裂|spaltzug'
    dimension: stress
  concrete modulus:
    symbols: 'ecm?|e'
    words: 'concrete.{0,20}modulus|modulus.{0,25}concrete'
    dimension: stress
  yield strength:
    symbols: 'fs?y[a-z]{0,2}|fa|ssy|s?sigma(s?y|s|02|ys)|ys|rp02|reh?'
    words: 'yield(ing)? (compressive |tensile )?(strength|stress|point)|proof stress|屈服[强极点应]|降伏|streckgrenze'
    dimension: stress
  tensile strength:
    symbols: 'f[sfp]?u|ff|ffrpu?|ffu|uts|s?sigma(u|uts|b|max|p|f)|rm'
    words: '(ultimate|tensile|fracture|peak|maximum|rupture) (tensile |compressive )?(strength|stress)|[抗极][拉限]强度|引張強|zugfestigkeit'
    dimension: stress
  elastic modulus:
    symbols: 'es[mvwl]?|e[arfp]?|efrp'
    words: "(young'?s?|elastic|tensile|steel) modul|modulus of elasticity|弹性模量|ヤング|e-modul"
    dimension: stress
  bond strength:
    symbols: 'tau(u|m|max|b|exp)?'
    words: 'bond (strength|stress)|[粘黏]结强度'
    dimension: stress
  diameter:
    symbols: 'd[o0cp]?|phi|b|h'
    words: 'diameter|\bdia\b|dimension|\bsize|[直外]径|尺寸|durchmesser'
    dimension: length
  bar diameter:
    symbols: 'd[bs][xy]?|phi'
    words: '(bars?|reinforcement).{0,12}(diameter|size)|diameter.{0,20}bars?|钢筋直径'
    dimension: length
  width:
    symbols: 'b[wcf01]?|w[f]?|c[12]?'
    words: 'width|\bwide\b|breadth|\bsquare\b|dimension|\bsize|\bside|cross.section|[宽幅]|边长|尺寸|breite'
    dimension: length
  overall depth:
    symbols: 'h[cf0]?|d'
    words: '(?<!effective )(?<!average )(depth|height)|\bdeep\b|slab thickness|dimension|\bsize|cross.section|高度|尺寸|höhe'
    dimension: length
  effective depth:
    symbols: 'd(eff|avg|av|ave|m|x|y|0)?|h0'
    words: '(effective|average).{0,8}depth|有效[深高]度|nutzhöhe'
    dimension: length
  thickness:
    symbols: 't[fwsp]?|tfrp|h'
    words: 'thick|厚|dicke'
    dimension: length
  length:
    symbols: 'k?l(0|o|c|e|w|b|f|eff|k)?|hw|b1'
    words: 'length|\blong\b|\bspan\b|\bheight|\bhigh\b|\btall\b|supported|长度|[柱管件][长高]|[跨長]|länge|spannweite'
    dimension: length
  shear span:
    symbols: 'av?'
    words: 'shear span|剪跨'
    dimension: length
  spacing:
    symbols: 's[xyvfh]?'
    words: 'spac(ing|ed)|间距|abstand'
    dimension: length
  cover:
    symbols: 'c[cv]?'
    words: '\bcover\b|保护层'
    dimension: length
  aggregate size:
    symbols: 'd(g|a|ag|max)|ag'
    words: 'aggregate|粒径|größtkorn'
    dimension: length
  eccentricity:
    symbols: 'e[0-2otbxy]?|etop|ebottom'
    words: 'eccentricit|偏心'
    dimension: length
  deflection:
    symbols: 'delta(u|y|max)?'
    words: 'deflection|displacement|挠度|位移|durchbiegung'
    dimension: length
  grain size:
    words: 'grain (size|diameter)|晶粒'
    dimension: length
  area:
    symbols: 'a[sfvc][vwct]?'
    words: '\barea\b|面积'
    dimension: area
  failure load:
    symbols: '[vpnf](u|ue|eu|exp|expt|uexp|tes|test|utest|max|ult|totaltest)|[vpn][etfr]?'
    words: '(ultimate|failure|peak|max(imum|\.)?|test|measured|experimental|punching|axial).{0,12}(load|force|capacity|resistance)|^experimental( results?)?$|^(test|exp\.?|measured|observed)$|承载力|[极破][限坏]荷载|[实试][测验]值?|最大耐力|bruchlast'
    dimension: force
  yield load:
    symbols: '[vpnf]y'
    words: 'yield(ing)? load|first yield|屈服荷载'
    dimension: force
  cracking load:
    symbols: '[vpnf]cr'
    words: 'crack|开裂荷载'
    dimension: force
  failure moment:
    symbols: 'm(u|ue|exp|test|max|ult)?'
    words: 'moment|弯矩'
    dimension: moment
  reinforcement ratio:
    symbols: 'rho[a-z]{0,4}|p|r'
    words: '(reinf|steel).{0,14}(ratio|percent|content)|配筋率|bewehrungsgrad'
    dimension: share
  elongation:
    symbols: 'epsilon[a-z]{0,3}|el|delta'
    words: 'elongation|ductility|plasticity|(fracture|plastic|ultimate|failure|rupture) strain|strain (to|at) (fail|fract)|[伸延][长伸]率'
    dimension: share
  angle:
    symbols: 'alpha|beta|theta'
    words: '\bangle\b|角度'
    dimension: angle
  density:
    symbols: 'rho(exp)?'
    words: 'density|密度|dichte'
    dimension: density
  hardness:
    symbols: 'hv\d*|hr[bc]|hb'
    words: 'hardness|硬度|härte'
  temperature:
    symbols: 't|temp'
    words: 'temperatur|tested at|温度'
