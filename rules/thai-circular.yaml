# yaml-language-server: $schema=../schemas/rules.schema.json
format: 1
schema: cfst
source:
  name: Thai
  citation: Thai's database of filled tubes, from github.com/Serali-Nerri/cfst-predictor

# The two R_ sheets hold rectangular tubes, which are not of this schema.
table:
  - sheet: C_CFST_NM
    header_text: [Geometry, D (mm)]
    from: {e_top: [], e_bottom: []}
    set: {e_top: 0, e_bottom: 0}  # the sheet's title says: axial compression, no moment
  - sheet: C_CFST_Me
    header_text: [Geometry, D (mm)]
missing: [——]
study:
  from: [Refference, Year]
  aliases:  # the year was incremented by autofill through one series
    Han & Yao 2005: Han & Yao 2004
    Han & Yao 2006: Han & Yao 2004
    Han & Yao 2007: Han & Yao 2004
    Han & Yao 2008: Han & Yao 2004
specimen: {from: Speciment}
references: {sheet: Notes}

columns:
  D: {from: D (mm)}
  t: {from: t (mm)}
  L: {from: L (mm)}
  fy: {from: fy (MPa)}
  fc: {from: fc (MPa)}
  e_top: {from: et (mm)}
  e_bottom: {from: eb (mm)}
  Pu: {from: N Test (kN)}
  fc_type: {from: fc type}

# The workbook's Notes sheet gives these conversions.
reconcile:
  - when: fc_type like 'Cube%'
    set:
      fc: 0.862 * fc * (case fc_type when 'Cube 100' then 0.97 when 'Cube 200' then 1.05 else 1 end) - 1.8928
    why: a cube strength, turned into that of a 150 by 300 mm cylinder
  - when: fc_type = 'Cyl 100'
    set: {fc: 0.96 * fc}
    why: the strength of a 100 mm cylinder, turned into that of a 150 mm one
