# yaml-language-server: $schema=../schemas/rules.schema.json
format: 1
schema: frp-flexure
source:
  name: Yang
  citation: flexure_database, from github.com/cedavidyang/FRP_reliability

table: {sheet: database, header_text: [b, "(mm)"]}
study: {from: unnamed column containing Yalim et al. 2008, fill: down}
specimen: {from: unnamed column containing B2}

columns:
  span: {from: L}
  a: {from: B}  # M is Vexp times B; the sheet's own a runs from the support to the end of the FRP
  Ast: {from: As}
  fy: {from: fys}
  Asc: {from: As'}
  fc: {from: fc'}
  tf: {from: tfrp}  # the sheet's own tf and bf are those of a flange
  bf: {from: bfrp}
  Ef: {from: Efrp, unit: GPa}
  ffu: {from: ffrp}
  Mu: {from: M, unit: kNm}
  flange_thickness: {from: tf, unit: mm}
  flange_width: {from: bf, unit: mm}
  plate_end: {from: a, unit: mm}
