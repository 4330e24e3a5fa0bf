# yaml-language-server: $schema=schema.schema.json
format: 1
name: frp-bond
title: FRP strips bonded to plain concrete blocks and pulled off in shear
columns:
  study:
    meaning: the test programme that reports the joint
    headers: [reference, ref, author, authors, source, citation, researcher]
  specimen:
    meaning: the joint's label in that report
    headers: [specimens, specimen name, label, name, id]
  bc:
    meaning: width of the concrete block
    unit: mm
    headers: [b_c, concrete width, block width, prism width]
    possible: {above: 0, max: 5000}
    usual: {min: 50, max: 650}
  fc:
    meaning: cylinder strength of the concrete
    unit: MPa
    headers: [f'c, fc', fcm, concrete strength]
    possible: {above: 0, max: 300}
    usual: {min: 8, max: 100}
    monotone: increasing
  Ef:
    meaning: elastic modulus of the FRP
    unit: MPa
    headers: [Efrp, Ep, FRP modulus]
    possible: {min: 1000, max: 1000000}
    usual: {min: 10000, max: 650000}
    monotone: increasing
  tf:
    meaning: thickness of the FRP, all plies
    unit: mm
    headers: [tfrp, tp, ntf, FRP thickness]
    possible: {above: 0, max: 50}
    usual: {min: 0.05, max: 8}
    monotone: increasing
  bf:
    meaning: width of the FRP
    unit: mm
    headers: [bfrp, bp, wf, FRP width]
    possible: {above: 0, max: 2000}
    usual: {min: 10, max: 250}
    monotone: increasing
  L:
    meaning: bonded length
    unit: mm
    headers: [lf, Lb, Lfrp, bond length, bonded length]
    possible: {above: 0, max: 10000}
    usual: {min: 20, max: 1600}
    monotone: increasing
  Pu:
    meaning: load at debonding, on one bonded face
    unit: kN
    role: target
    headers: [P, Pmax, Pexp, Ptest, Fmax, bond strength, ultimate load]
    possible: {above: 0, max: 2000}
    usual: {min: 1, max: 150}
constraints:
  - {column: bf, holds: bf <= bc, why: a strip cannot be wider than the block that it is bonded to}
  - column: Pu
    holds: Pu * 1000 <= bf * L * fc
    why: the mean bond stress cannot exceed the compressive strength of the concrete
    severity: warning
  - column: Pu
    holds: Pu * 1000 <= 0.05 * bf * tf * Ef
    why: carbon, glass, aramid and basalt fibres rupture below a strain of 5%
    severity: warning
model:
  transform: log
  # A long joint carries bf sqrt(2 Gf Ef tf), and the fracture energy Gf is proportional to sqrt(fc).
  scale: bf * sqrt(Ef * tf * sqrt(fc)) / 1000
  derived:
    Ef_tf: Ef * tf
    bf_bc: bf / bc
    L_Le: L / sqrt(Ef * tf / sqrt(fc))
  covariates: {fc: log, Ef_tf: log, bf: log, bf_bc: linear, L: log}
  tolerance: 2
  equations: {chen-teng-bond: {}}
