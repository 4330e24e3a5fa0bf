# yaml-language-server: $schema=../schemas/rules.schema.json
format: 1
schema: frp-shear
source:
  name: shear-b
  citation: a synthetic database of beams strengthened in shear, from data/generate_shear.py
  synthetic: true
missing: ["/"]
study: {from: Authors, fill: down}
specimen: {from: Beam ID}
columns:
  bw: {from: b_w (mm)}
  d: {from: d (mm)}
  a_d: {from: a/d}
  fc: {from: fc (MPa)}
  rho_sv: {from: rho_v}
  fyv: {from: f_yv (MPa)}
  Ef: {from: E_f (MPa)}
  ffu: {from: f_fu (MPa)}
  tf: {from: t_f (mm)}
  wf: {from: w_f (mm), unit: mm}
  sf: {from: s_f (mm), unit: mm}
  wf_sf: {formula: wf / sf}
  alpha: {from: beta (deg)}
  config: {from: Scheme}
  Vf: {from: V_f (kN)}
  fibre: {from: FRP type}
reconcile:
  - when: wf = 1 and sf = 1
    set: {wf_sf: 1, wf: null, sf: null}
    why: 1/1 marks a continuous sheet, not a 1 mm strip
  - when: abs(wf_sf - rho_f * bw / (2 * tf)) > 0.005
    set: {wf_sf: rho_f * bw / (2 * tf)}
    why: where the strip sizes contradict the FRP ratio, coverage is recovered from the ratio
  - when: rho_sv = 0 and fyv is null
    set: {fyv: 0}
    why: a beam with no stirrups has no stirrup strength
