# yaml-language-server: $schema=../schemas/rules.schema.json
format: 1
schema: punching
source:
  name: ACI 445
  citation: the punching database of ACI committee 445, from github.com/kosb123/Punching-shear

table:
  header_text: Age
  skip_rows: [{with: '"desc":"Database Test ID"'}]  # descriptions of the columns
study:
  from: [Authors, Year]
  aliases:  # the year is typed on some rows of these studies only
    Base: Base 1959
    Hallgren: Hallgren 1996
    "Kinnunen & Nylander": "Kinnunen & Nylander 1960"
    Lunt: Lunt 1988
    "Theodorakopoulos & Swamy": "Theodorakopoulos & Swamy 1993"
    Tolf: Tolf 1988
    Tomaszewicz: Tomaszewicz 1993
    "[Moe 1961]": Moe 1961
    "[Moe 1961] 1961": Moe 1961
    "[Nightingale 1970]": Nightingale 1970
    "[Nightingale 1970] 1970": Nightingale 1970
specimen: {from: Test ID as given by Author(s)}

columns:
  d: {from: "davg [(mm)]"}
  h: {from: "h [mm]"}
  span: {from: "B1 [mm]"}
  shape: {from: Shape}
  c1: {from: "b1 [mm]"}
  c2: {from: "d1 [mm]"}
  rho: {from: ravg}
  fy: {from: "fy [MPa]"}
  dg: {from: "da [mm]"}
  Vu: {from: "Pu [kN]"}
  # fc_test mixes cubes, prisms and cylinders. f1c is the compilers' uniaxial strength for all of them,
  # which they take as 0.95 of a 150 by 300 mm cylinder.
  f1c: {from: "f1c [(MPa)]", unit: MPa}
  fc: {formula: f1c / 0.95}
  rho_reported: {from: r}
  failure: {from: Failure Mode}

reconcile:
  - when: rho = 0 and rho_reported > 0
    set: {rho: rho_reported}
    why: the compilers' mean ratio is 0 where they could not work it out, so the authors' own ratio is used
  - when: rho = 0
    set: {rho: null}
    why: the slab has bars, so a ratio of 0 means that it is not known
  - when: failure = 'F'
    exclude: true
    why: it failed in flexure, so its load is no punching strength
  - when: failure = 'B'
    exclude: true
    why: it failed in bond, so its load is no punching strength
