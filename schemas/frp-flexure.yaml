# yaml-language-server: $schema=schema.schema.json
format: 1
name: frp-flexure
title: Reinforced concrete beams strengthened in flexure with bonded FRP
columns:
  study:
    meaning: the test programme that reports the beam
    headers: [reference, ref, author, authors, source, citation, researcher]
  specimen:
    meaning: the beam's label in that report
    headers: [specimens, specimen name, beam, beam id, label, name, id]
  b:
    meaning: width of the web
    unit: mm
    headers: [bw, beam width]
    possible: {above: 0, max: 5000}
    usual: {min: 70, max: 1000}
  h:
    meaning: height of the section
    unit: mm
    headers: [beam height, beam depth]
    possible: {above: 0, max: 5000}
    usual: {min: 80, max: 900}
  d:
    meaning: effective depth
    unit: mm
    headers: [deff, effective depth]
    possible: {above: 0, max: 5000}
    usual: {min: 45, max: 850}
    monotone: increasing
  span:
    meaning: distance between the supports, or length of a cantilever
    unit: mm
    required: false
    headers: [L, L0]
    possible: {above: 0, max: 50000}
    usual: {min: 500, max: 10000}
  a:
    meaning: shear span
    unit: mm
    required: false
    headers: [av, shear span]
    possible: {above: 0, max: 25000}
    usual: {min: 200, max: 4000}
  Ast:
    meaning: area of the tension steel
    unit: mm^2
    headers: [As, steel area]
    possible: {min: 0, max: 100000}
    usual: {min: 25, max: 3500}
    monotone: increasing
  fy:
    meaning: yield strength of the tension steel
    unit: MPa
    headers: [fys, fsy, yield strength]
    possible: {above: 0, max: 2500}
    usual: {min: 200, max: 800}
    monotone: increasing
  Asc:
    meaning: area of the compression steel, 0 where there is none
    unit: mm^2
    required: false
    headers: [As', A's, As2]
    possible: {min: 0, max: 100000}
    usual: {max: 2500}
  fc:
    meaning: cylinder strength of the concrete
    unit: MPa
    headers: [f'c, fc', fcm, concrete strength]
    possible: {above: 0, max: 300}
    usual: {min: 7, max: 100}
    monotone: increasing
  tf:
    meaning: thickness of the FRP, all plies
    unit: mm
    headers: [tfrp, tp, ntf, FRP thickness]
    possible: {above: 0, max: 50}
    usual: {min: 0.04, max: 10}
    monotone: increasing
  bf:
    meaning: width of the FRP
    unit: mm
    headers: [bfrp, bp, wf, FRP width]
    possible: {above: 0, max: 5000}
    usual: {min: 15, max: 1000}
    monotone: increasing
  Ef:
    meaning: elastic modulus of the FRP
    unit: MPa
    headers: [Efrp, Ep, FRP modulus]
    possible: {min: 1000, max: 1000000}
    usual: {min: 5000, max: 650000}
    monotone: increasing
  ffu:
    meaning: tensile strength of the FRP
    unit: MPa
    required: false
    headers: [ffrp, ff, fuf, FRP strength]
    possible: {min: 10, max: 10000}
    usual: {min: 100, max: 5500}
  anchored:
    meaning: whether the ends of the FRP are anchored
    required: false
    headers: [anchor, anchorage, end anchorage]
    levels:
      anchored: [Y, "yes"]
      free: [N, "no", unanchored]
  Mu:
    meaning: moment at failure
    unit: kN*m
    role: target
    headers: [M, Mexp, Mtest, Mmax, ultimate moment]
    possible: {above: 0, max: 100000}
    usual: {min: 2, max: 1500}
constraints:
  - {column: d, holds: d < h, why: the tension steel lies within the section}
  - {column: a, holds: a <= span, why: the shear span is a part of the span}
  - column: Mu
    holds: Mu * 1000000 <= 1.5 * (Ast * fy * d + tf * bf * ffu * h)
    why: the moment cannot far exceed that of yielding steel and rupturing FRP on their longest lever arms
    severity: warning
model:
  transform: log
  # Yielding steel, and FRP at rupture or at the debonding stress of ACI 440.2R, on lever arms of 0.9 d and 0.9 h.
  scale: 0.9 * (Ast * fy * d + tf * bf * fmin(ffu, 0.41 * sqrt(fc * Ef / tf)) * h) / 1000000
  derived:
    omega_s: Ast * fy / (b * d * fc)
    omega_f: tf * bf * fmin(ffu, 0.41 * sqrt(fc * Ef / tf)) / (b * d * fc)
    Ef_tf: Ef * tf
    bf_b: bf / b
    a_d: a / d
  covariates: {b: log, d: log, Ast: log, fy: log, fc: log, Ef_tf: log, bf: log}
  equations: {aci-440-flexure: {}}
