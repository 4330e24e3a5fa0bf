# yaml-language-server: $schema=../schemas/rules.schema.json
format: 1
schema: punching
source:
  name: Siburg
  citation: Siburg's punching tests, from github.com/Parhamzn/EuroCode2-Enhanced-Punching-Shear-Formula

table: {sheet: Tabelle1, header_text: Lasteinleitung}
study: {from: Forscher}
specimen: {from: Bez Vers.Ber}

# The sheet states no units. d, h, c1, c2 and dg have the schema's names and are in mm.
columns:
  span: {from: Lasteinleitung, unit: m}
  shape: {from: Stütze, codes: {q: square, k: circular, r: rectangular}}
  rho: {from: rho_l, unit: percent}
  fc: {from: "fcm,cyl", unit: MPa}
  fy: {from: fym, unit: MPa}
  Vu: {from: V_test, unit: MN}
