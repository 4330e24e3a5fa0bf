# yaml-language-server: $schema=../schemas/rules.schema.json
format: 1
schema: frp-flexure
source:
  name: NJFU
  citation: from github.com/NJFUxlab1902/FRP-strengthened-RC-beams-database-and-GUI

table:
  sheet: Sheet1
  header_text: b
  last_column: "Failure mode (CC = Conc. Crush; FR = FRP Rupture .)"  # a bibliography stands beside the table
study: {from: Reference}
specimen: {from: Specimen ID}
references: {sheet: Sheet1}

# The sheet states no units. b, h, d and a have the schema's names and are in mm.
columns:
  span: {from: L0, unit: mm}
  Ast: {from: A_s, unit: mm^2}
  fy: {from: f_y, unit: MPa}
  Asc: {from: A_s', unit: mm^2, codes: {"-": 0}}  # a dash means no compression steel
  fc: {from: f_c', unit: MPa}
  tf: {from: t_f, unit: mm}
  bf: {from: b_f, unit: mm}
  Ef: {from: E_f, unit: GPa}
  ffu: {from: f_fu, unit: MPa}
  anchored: {from: Anchor}
  Mu: {from: M_u, unit: kNm}
