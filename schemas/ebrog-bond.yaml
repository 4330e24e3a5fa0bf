# yaml-language-server: $schema=schema.schema.json
format: 1
name: ebrog-bond
title: FRP strips bonded over grooves in concrete (EBROG) and pulled off in shear
columns:
  study:
    meaning: the test programme that reports the joint
    headers: [reference, ref, author, authors, source, citation]
  specimen:
    meaning: the joint's label in that report
    headers: [specimen name, sample, label, name, id]
  bf:
    meaning: width of the FRP
    unit: mm
    headers: [b_f, FRP width, strip width]
    possible: {above: 0, max: 2000}
    usual: {min: 30, max: 60}
    monotone: increasing
  bg:
    meaning: width of the groove
    unit: mm
    headers: [b_g, groove width]
    possible: {above: 0, max: 500}
    usual: {min: 5, max: 10}
  Eftf:
    meaning: axial stiffness of the FRP per unit width, modulus times thickness
    unit: kN/mm
    headers: [Ef tf, E_f t_f, FRP stiffness]
    possible: {above: 0, max: 5000}
    usual: {min: 12.9, max: 78.2}
    monotone: increasing
  Gf_on:
    meaning: fracture energy over the groove
    unit: N/mm
    headers: [Gfon, "Gf,on", fracture energy on groove]
    possible: {above: 0, max: 100}
    usual: {min: 1.02, max: 1.51}
    measured_with_result: true
  Gf_out:
    meaning: fracture energy beside the groove
    unit: N/mm
    headers: [Gfout, "Gf,out", fracture energy out of groove]
    possible: {above: 0, max: 100}
    usual: {min: 0.79, max: 1.31}
    measured_with_result: true
  P:
    meaning: load at debonding
    unit: kN
    role: target
    headers: [Pbond, Pb, Pmax, Pexp, bond strength, bond force]
    possible: {above: 0, max: 2000}
    usual: {min: 4, max: 26}
constraints:
  - {column: bg, holds: bg <= bf, why: the groove lies under the strip}
  - column: P
    holds: P * 1000 <= 1.5 * bf * sqrt(2 * Eftf * 1000 * fmax(Gf_on, Gf_out))
    why: the load cannot far exceed that of a long joint with the larger fracture energy
    severity: warning
model:
  transform: none
  # The load of a long joint whose fracture energy is 1 N/mm.
  scale: bf * sqrt(2 * Eftf * 1000) / 1000
  tolerance: 2
  equations: {moghaddas: {}}
