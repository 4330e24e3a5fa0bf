# yaml-language-server: $schema=../schemas/rules.schema.json
format: 1
schema: cfst
source:
  name: Denavit
  citation: the circular tubes of github.com/denavit/Composite-Column-Database

study: {from: [Author, Year]}
specimen: {from: Specimen}

columns:
  D: {from: D, unit_from: D_units}
  t: {from: t, unit_from: t_units}
  L: {from: L, unit_from: L_units, units: {ratio_D: mm}}
  fy:
    from: Fy
    unit_from: Fy_units
    units: {kgscm: kgf/cm^2, tscm: tonf/cm^2, longton/in^2: long_ton_force/in^2}
  fc: {from: fc, unit_from: fc_units, units: {kgscm: kgf/cm^2}}
  e_top: {from: et, unit_from: et_units}
  e_bottom: {from: eb, unit_from: eb_units}
  Pu: {from: Pexp, unit_from: Pexp_units, units: {tonne: tonf, longton: long_ton_force}}
  L_units: {from: L_units}
ignore: [Fu, Fu_units, d_at_Pexp, d_at_Pexp_units]

reconcile:
  - when: L_units = 'ratio_D'
    set: {L: L * D}
    why: the length is given as a multiple of the diameter
  - when: e_bottom is null
    set: {e_bottom: e_top}
    why: an empty eb means the same eccentricity at both ends
  # The conversions are those of thai-circular, so that the two sources agree. A prism is taken as a cylinder.
  - when: lower(fc_type) like 'cube%'
    set:
      fc: 0.862 * fc * (case fc_type when 'Cube/100mm' then 0.97 when 'Cube/200mm' then 1.05 else 1 end) - 1.8928
    why: a cube strength, turned into that of a 150 by 300 mm cylinder
  - when: fc_type = 'Cylinder/100mm'
    set: {fc: 0.96 * fc}
    why: the strength of a 100 mm cylinder, turned into that of a 150 mm one
