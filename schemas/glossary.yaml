# Quantities that many test databases hold, for files that come with no schema.
#
# A column is taken for a quantity when its header fits AND most of its values are usual for that
# quantity in a customary unit, so an ambiguous symbol does no harm.
#   symbols   a pattern for the whole header or its last word, in lower case, without unit or punctuation,
#             and with Greek letters spelled out as in config/header_symbols.py
#   words     a pattern to find anywhere in the header, in lower case
#   dimension a family of config/units/families.py, or `number`
#   usual, possible   in the first unit of that family; keep `possible` generous, since it fails an audit
#   generic   true where many fields have the quantity, so that `usual` only helps to recognize it
#   zero      true where 0 is a real value (no load, no bars); otherwise 0 stands for "not reported"
#   signed    true where a value may be negative
#   below     a quantity that this one cannot exceed in the same specimen
format: 1

quantities:
  concrete strength:
    symbols: "fc|fc[kmuow]|fcm?(cyl|cube|test|28)|fcu(test|28)"
    words: "concrete.*strength|(cylinder|cube) strength|混凝土[强強]度|betondruckfestigkeit"
    dimension: stress
    usual: [5, 220]
    possible: [0.1, 900]
  concrete tensile strength:
    symbols: "fct(m|k|d|sp|f)?|ft|fsp"
    words: "splitting|modulus of rupture"
    dimension: stress
    usual: [0.5, 15]
    possible: [0.02, 80]
  concrete modulus:
    symbols: "ecm?"
    words: "concrete.*modulus|modulus.*concrete"
    dimension: stress
    usual: [8000, 65000]
    possible: [500, 120000]
  yield strength:
    symbols: "fs?y[a-z]{0,2}"
    words: "(steel|bars?|reinf|stirrup).*yield|yield.*(steel|bars?|reinf|stirrup)|钢.*屈服强度|筋.*降伏強度"
    dimension: stress
    usual: [150, 2100]
    possible: [20, 6000]
    below: tensile strength
  yield strength of any material:
    words: "yield (strength|stress)|屈服强度|降伏強度|streckgrenze"
    dimension: stress
    usual: [1, 4000]
    generic: true
  tensile strength:
    symbols: "fs?u"
    words: "ultimate (tensile )?(strength|stress) of (the )?(steel|bars?)"
    dimension: stress
    usual: [250, 2500]
    possible: [20, 8000]
  steel modulus:
    symbols: "es[mvwl]?|ea"
    words: "steel.*modulus|modulus.*steel"
    dimension: stress
    usual: [150000, 240000]
    possible: [20000, 320000]
  fibre composite modulus:
    symbols: "ef|efrp"
    words: "(frp|fib(re|er)).*modulus|modulus.*(frp|fib(re|er))"
    dimension: stress
    usual: [4000, 700000]
    possible: [300, 1100000]
  fibre composite strength:
    symbols: "ffu?|ffrpu?"
    words: "(frp|fib(re|er)).*(tensile|ultimate) strength"
    dimension: stress
    usual: [50, 5500]
    possible: [5, 10000]
  effective depth:
    symbols: "d|deff|davg"
    words: "effective depth|有效(深|高)度|nutzhöhe"
    dimension: length
    usual: [10, 6000]
    generic: true
    below: overall depth
  overall depth:
    symbols: "h"
    words: "(overall|total|section) (depth|height)"
    dimension: length
    usual: [25, 4000]
    generic: true
  width or span:
    symbols: "b[wc]?|l[0cew]?|hw"
    words: '\b(width|span(?! ratio| to)|height)\b'
    dimension: length
    usual: [20, 20000]
    generic: true
  thickness:
    symbols: "t[fw]?|tfrp"
    words: "thickness"
    dimension: length
    usual: [0.03, 600]
    generic: true
  bar area:
    symbols: "as[vwct]?|av"
    dimension: area
    usual: [5, 50000]
    generic: true
    zero: true
  eccentricity:
    symbols: "e[0-2tbxy]?"
    words: "eccentricity|偏心"
    dimension: length
    usual: [0.1, 3000]
    generic: true
    zero: true
    signed: true
  axial load:
    words: 'axial (load|force)|prestress|[轴軸][压壓]?力'
    dimension: force
    usual: [0.001, 100000]
    generic: true
    zero: true
    signed: true
  axial load ratio:
    words: 'axial.*ratio|[轴軸][压壓力]比|^[pn] ?/'
    dimension: share
    usual: [0.1, 100]
    generic: true
    zero: true
    signed: true
  reinforcement ratio:
    symbols: "rho[a-z]{0,3}"
    words: "reinf.*ratio|配筋率|bewehrungsgrad"
    dimension: share
    usual: [0.02, 15]
    possible: [0, 100]
    zero: true
  failure load:
    symbols: "[vpnf](u|exp|test|max|ult)|v"
    words: "(ultimate|failure|peak|maximum) (lateral |shear )?(load|force)|bruchlast"
    dimension: force
    usual: [0.5, 100000]
    generic: true
  failure moment:
    symbols: "m(u|exp|test|max|ult)"
    dimension: moment
    usual: [0.2, 100000]
    generic: true
  deflection:
    words: "deflection|挠度|durchbiegung"
    dimension: length
    usual: [0.05, 1000]
    generic: true
    signed: true
  shear span ratio:
    symbols: "av?d|mvd|mvlw"
    words: "shear span.*ratio|剪跨比"
    dimension: number
    usual: [0.15, 12]
    possible: [0, 100]
  angle:
    symbols: "alpha|beta|theta"
    words: '\bangle\b|角度'
    dimension: angle
    usual: [10, 180]
    generic: true
    possible: [-360, 360]
    zero: true
    signed: true
  water to binder ratio:
    symbols: "w[cb]|wcm"
    words: "water.{1,4}(cement|binder)|水[灰胶]比"
    dimension: number
    usual: [0.12, 1.5]
    possible: [0.05, 5]
  Poisson's ratio:
    symbols: "nu|ν"
    words: "poisson"
    dimension: number
    usual: [0.05, 0.5]
    possible: [-1, 1]
  density:
    words: '^(?!.*\b(current|power|energy|charge|number|dislocation|carrier|crack|optical)\b).*(density|密度|dichte)'
    dimension: density
    usual: [100, 9000]
    generic: true
    possible: [0, 23000]
  share of a whole:
    words: "porosity|humidity|replacement|volume fraction|取代率"
    dimension: share
    usual: [0.1, 100]
    generic: true
    possible: [0, 100]
    zero: true
