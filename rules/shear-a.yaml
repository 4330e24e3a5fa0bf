# yaml-language-server: $schema=../schemas/rules.schema.json
format: 1
schema: frp-shear
source:
  name: shear-a
  citation: a synthetic database of beams strengthened in shear, from data/generate_shear.py
  synthetic: true
table: {sheet: Data, header_text: [Beam, bw (mm)]}
study:
  from: Reference
  aliases:  # nine studies are cited under a second number
    "Cevebury et al. (2000) [101]": "Cevebury et al. (2000) [18]"
    "Fyrebury et al. (2016) [106]": "Fyrebury et al. (2016) [88]"
    "Golmikoff et al. (2008) [103]": "Golmikoff et al. (2008) [52]"
    "Huxadine et al. (1999) [100]": "Huxadine et al. (1999) [15]"
    "Nespadine et al. (2015) [105]": "Nespadine et al. (2015) [84]"
    "Tarqolino et al. (2019) [108]": "Tarqolino et al. (2019) [99]"
    "Ulmystrom et al. (2017) [107]": "Ulmystrom et al. (2017) [92]"
    "Wynadine et al. (2009) [104]": "Wynadine et al. (2009) [60]"
    "Zephikoff et al. (2002) [102]": "Zephikoff et al. (2002) [30]"
specimen: {from: Specimen}
columns:
  bw: {from: bw (mm)}
  d: {from: d (mm)}
  a_d: {from: a/d}
  fc: {from: f'c (MPa)}
  rho_sv: {from: rho_sv (%), unit: "%"}
  fyv: {from: fyv (MPa)}
  Ef: {from: E_f (GPa), unit: GPa}
  ffu: {from: ffu (MPa)}
  tf: {from: tf (mm)}
  wf: {from: wf (mm), unit: mm}
  sf: {from: sf (mm), unit: mm}
  rho_f: {from: rho_f (%), unit: "%"}
  wf_sf: {formula: "round(rho_f * bw / (2 * tf), 12)"}
  alpha: {from: angle (deg)}
  # The source does not explain this code. `frpcurate compare` recovers it from the beams shared with shear-b.
  config: {from: R. M., codes: {1: U, 2: SB, 3: FW}}
  Vf: {from: Vf (kN)}
  flange_width: {from: bf (mm), unit: mm}
  failure: {from: Failure}
reconcile:
  - when: wf = 1 and sf = 1
    set: {wf_sf: 1, wf: null, sf: null}
    why: 1/1 marks a continuous sheet, not a 1 mm strip
  - when: rho_sv = 0 and fyv is null
    set: {fyv: 0}
    why: a beam with no stirrups has no stirrup strength
