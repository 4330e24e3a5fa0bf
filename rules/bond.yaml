# yaml-language-server: $schema=../schemas/rules.schema.json
format: 1
schema: ebrog-bond
source:
  name: bond
  citation: Synthetic tests from data/generate_bond.py. No laboratory measured them.
  synthetic: true
study: {from: Source}
specimen: {from: Specimen}
columns:
  bf: {from: bf (mm)}
  bg: {from: bg (mm)}
  Eftf: {from: Eftf (kN/mm)}
  Gf_on: {from: "Gf,on (N/mm)"}
  Gf_out: {from: "Gf,out (N/mm)"}
  P: {from: P (kN)}
replicates:
  keep: mean
  why: repeats of one joint are reduced to their mean load, and their scatter is the noise floor
