# yaml-language-server: $schema=schema.schema.json
format: 1
name: punching
title: Concrete slabs without shear reinforcement, punched by a concentric interior column
columns:
  study:
    meaning: the test programme that reports the slab
    headers: [reference, ref, author, authors, source, citation, researcher]
  specimen:
    meaning: the slab's label in that report
    headers: [specimens, specimen name, slab, slab id, label, name, id]
  d:
    meaning: effective depth, the mean of both directions
    unit: mm
    headers: [davg, dm, deff, effective depth]
    possible: {above: 0, max: 5000}
    usual: {min: 25, max: 700}
    monotone: increasing
  h:
    meaning: thickness of the slab
    unit: mm
    role: other
    required: false
    headers: [slab thickness, slab depth]
    possible: {above: 0, max: 5000}
    usual: {min: 35, max: 800}
  span:
    meaning: side or diameter of the line of supports
    unit: mm
    required: false
    headers: [L, support diameter]
    possible: {above: 0, max: 30000}
    usual: {min: 150, max: 6000}
  shape:
    meaning: section of the column
    headers: [column shape, column section, column type]
    levels:
      square: [S, sq]
      circular: [C, circle, round]
      rectangular: [R, rect, rectangle]
  c1:
    meaning: side or diameter of the column
    unit: mm
    headers: [c, b1, column size, column width, column diameter]
    possible: {above: 0, max: 5000}
    usual: {min: 40, max: 1000}
    monotone: increasing
  c2:
    meaning: other side of a rectangular column
    unit: mm
    role: other
    required: false
    possible: {above: 0, max: 5000}
    usual: {min: 40, max: 1200}
  rho:
    meaning: ratio of flexural reinforcement, the mean of both directions
    unit: ratio
    headers: [ρ, ρl, ρavg, reinforcement ratio]
    possible: {min: 0, max: 0.15}
    usual: {min: 0.001, max: 0.055}
    monotone: increasing
  fc:
    meaning: cylinder strength of the concrete
    unit: MPa
    headers: [f'c, fc', fcm, fcyl, concrete strength]
    possible: {above: 0, max: 300}
    usual: {min: 8, max: 130}
    monotone: increasing
  fy:
    meaning: yield strength of the flexural reinforcement
    unit: MPa
    required: false
    headers: [fym, fsy, yield strength]
    possible: {above: 0, max: 2500}
    usual: {min: 230, max: 900}
  dg:
    meaning: largest size of the aggregate
    unit: mm
    required: false
    headers: [da, dmax, aggregate size]
    possible: {above: 0, max: 200}
    usual: {min: 2, max: 40}
  Vu:
    meaning: column load at punching
    unit: kN
    role: target
    headers: [V, Vtest, Vexp, VR, Pu, Ptest, punching load, failure load]
    possible: {above: 0, max: 100000}
    usual: {min: 15, max: 6000}
constraints:
  - {column: d, holds: d < h, why: the reinforcement lies within the slab}
  - {column: c1, holds: c1 < span, why: the column stands within the supports}
  - {column: shape, holds: shape <> 'rectangular' or c2 is not null, why: a rectangular column has two sides}
  - column: Vu
    holds: >-
      Vu * 1000 <= 0.5 * fc * d * (pi() * d + if(shape = 'circular', pi() * c1, 2 * (c1 + coalesce(c2, c1))))
    why: the concrete crushes at that shear stress, on a perimeter d/2 from the column
    severity: warning
model:
  transform: log
  # The concrete's tensile strength, which is proportional to sqrt(fc), on a perimeter d/2 from the column.
  scale: sqrt(fc) * d * (pi() * d + if(shape = 'circular', pi() * c1, 2 * (c1 + coalesce(c2, c1)))) / 1000
  derived:
    perimeter_d: if(shape = 'circular', pi() * c1, 2 * (c1 + coalesce(c2, c1))) / d
    aspect: fmax(c1, c2) / fmin(c1, c2)
    a_d: (span - c1) / (2 * d)
    omega: rho * fy / fc
  covariates: {d: log, fc: log, rho: linear, perimeter_d: log, aspect: log, shape: linear}
  equations:
    aci-318: {c2: "coalesce(c2, c1)", circular: shape = 'circular'}
    en-1992: {c2: "coalesce(c2, c1)", circular: shape = 'circular'}
    en-1992-2023: {circular: shape = 'circular'}
    mc-2010: {rs: span / 2, circular: shape = 'circular'}
