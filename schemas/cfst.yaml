# yaml-language-server: $schema=schema.schema.json
format: 1
name: cfst
title: Circular concrete-filled steel tubes under concentric or eccentric compression
columns:
  study:
    meaning: the test programme that reports the column
    headers: [reference, ref, author, authors, source, citation, researcher]
  specimen:
    meaning: the column's label in that report
    headers: [specimens, specimen name, label, name, id]
  D:
    meaning: outer diameter of the tube
    unit: mm
    headers: [Do, diameter, outer diameter]
    possible: {above: 0, max: 5000}
    usual: {min: 25, max: 1200}
    monotone: increasing
  t:
    meaning: thickness of the tube's wall
    unit: mm
    headers: [ts, thickness, wall thickness]
    possible: {above: 0, max: 100}
    usual: {min: 0.5, max: 20}
    monotone: increasing
  L:
    meaning: length between the pins or the platens
    unit: mm
    headers: [Le, L0, length, effective length]
    possible: {above: 0, max: 30000}
    usual: {min: 100, max: 6000}
    monotone: decreasing
  fy:
    meaning: yield strength of the tube
    unit: MPa
    headers: [Fy, fsy, yield strength]
    possible: {above: 0, max: 2500}
    usual: {min: 170, max: 1200}
    monotone: increasing
  fc:
    meaning: strength of the concrete, as of a 150 by 300 mm cylinder
    unit: MPa
    headers: [f'c, fc', fcm, fcyl, concrete strength]
    possible: {above: 0, max: 300}
    usual: {min: 7, max: 200}
    monotone: increasing
  e_top:
    meaning: eccentricity of the load at the top, 0 for a concentric load
    unit: mm
    required: false
    headers: [et, e, e1, e0, eccentricity]
    possible: {min: -5000, max: 5000}
    usual: {min: -350, max: 350}
  e_bottom:
    meaning: eccentricity at the bottom, of the opposite sign in double curvature
    unit: mm
    required: false
    headers: [eb, e2]
    possible: {min: -5000, max: 5000}
    usual: {min: -350, max: 350}
  Pu:
    meaning: greatest axial load
    unit: kN
    role: target
    headers: [P, N, Nu, Pexp, Nexp, Ptest, Ntest, ultimate load]
    possible: {above: 0, max: 500000}
    usual: {min: 10, max: 60000}
constraints:
  - {column: t, holds: 2 * t < D, why: the wall leaves room for a core}
  - column: Pu
    holds: Pu * 1000 <= 1.5 * pi() * (2 * t * (D - t) * fy + (D - 2 * t) ^ 2 / 4 * fc)
    why: the load cannot far exceed that of a core which the whole strength of the tube confines
    severity: warning
model:
  transform: log
  # The squash load: the tube at yield and the core at its cylinder strength.
  scale: pi() * (t * (D - t) * fy + (D - 2 * t) ^ 2 / 4 * fc) / 1000
  derived:
    D_t: D / t
    L_D: L / D
    e_D: coalesce(fmax(abs(e_top), abs(e_bottom)), 0) / D
    e_mid_D: abs(coalesce(e_top, 0) + coalesce(e_bottom, e_top, 0)) / (2 * D)
    confinement: 4 * t * (D - t) * fy / ((D - 2 * t) ^ 2 * fc)
    # The root of the squash load over the Euler load, with Es = 200 GPa and 0.6 of Ec = 4700 sqrt(fc).
    slenderness: >-
      L / pi() * sqrt((64 * t * (D - t) * fy + 16 * (D - 2 * t) ^ 2 * fc)
      / (200000 * (D ^ 4 - (D - 2 * t) ^ 4) + 2820 * sqrt(fc) * (D - 2 * t) ^ 4))
  covariates: {D: log, t: log, fy: log, fc: log, slenderness: linear, e_D: linear}
  equations:
    aisc-360: {e: "coalesce(fmax(abs(e_top), abs(e_bottom)), 0)"}
    en-1994: {e: "coalesce(fmax(abs(e_top), abs(e_bottom)), 0)"}
