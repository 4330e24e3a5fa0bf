# yaml-language-server: $schema=schema.schema.json
format: 1
name: frp-shear
title: Reinforced concrete beams strengthened in shear with bonded FRP
columns:
  study:
    meaning: the test programme that reports the beam
    headers: [reference, ref, author, authors, source, citation, researcher]
  specimen:
    meaning: the beam's label in that report
    headers: [specimens, specimen name, beam, beam id, label, name, id]
  bw:
    meaning: web width
    unit: mm
    headers: [b_w, b, web width, beam width]
    possible: {above: 0, max: 5000}
    usual: {min: 60, max: 650}
    monotone: increasing
  d:
    meaning: effective depth
    unit: mm
    headers: [d_eff, effective depth]
    possible: {above: 0, max: 10000}
    usual: {min: 60, max: 1300}
    monotone: increasing
  a_d:
    meaning: shear span over effective depth
    unit: ratio
    headers: [a/d, s/d, av/d, shear span ratio, shear span to depth ratio]
    possible: {above: 0, max: 20}
    usual: {min: 0.7, max: 7}
  fc:
    meaning: cylinder strength of the concrete
    unit: MPa
    headers: [f'c, fc', f_c, fcm, concrete strength]
    possible: {above: 0, max: 300}
    usual: {min: 10, max: 100}
  rho_sv:
    meaning: ratio of steel stirrups
    unit: ratio
    headers: [ρsv, ρ_sv, ρv, ρw, ρs, rho_v, rho_w, rs, stirrup ratio]
    possible: {min: 0, max: 0.1}
    usual: {max: 0.015}
  fyv:
    meaning: yield strength of the stirrups, 0 where there are none
    unit: MPa
    headers: [f_yv, fyw, fyt, fsy, fy, stirrup yield strength]
    required: false
    possible: {min: 0, max: 2500}
    usual: {max: 800}
  Ef:
    meaning: elastic modulus of the FRP
    unit: MPa
    headers: [E_f, Efrp, FRP modulus]
    possible: {min: 1000, max: 1000000}
    usual: {min: 4000, max: 650000}
    monotone: increasing
  ffu:
    meaning: tensile strength of the FRP
    unit: MPa
    headers: [f_fu, ff, ffrp, fuf, FRP strength]
    possible: {min: 10, max: 10000}
    usual: {min: 80, max: 5500}
  tf:
    meaning: thickness of the FRP on one face, all plies
    unit: mm
    headers: [t_f, tfrp, ntf, FRP thickness]
    possible: {above: 0, max: 50}
    usual: {min: 0.04, max: 8}
    monotone: increasing
  wf_sf:
    meaning: strip width over spacing; 1 for a continuous sheet with fibres at 90 degrees
    unit: ratio
    headers: [wf/sf, w_f/s_f, coverage]
    possible: {above: 0, max: 1}
    usual: {min: 0.03}
  rho_f:
    meaning: FRP ratio
    unit: ratio
    headers: [ρf, ρ_f, rho_frp, FRP ratio]
    possible: {above: 0, max: 0.5}
    usual: {min: 0.00005, max: 0.15}
    monotone: increasing
  alpha:
    meaning: angle of the fibres to the beam axis
    unit: deg
    headers: [α, β, beta, angle, fibre angle, fiber angle, orientation]
    possible: {above: 0, max: 90}
    usual: {min: 20}
  config:
    meaning: side-bonded, U-jacket or fully wrapped
    headers: [configuration, scheme, wrapping scheme, strengthening configuration]
    levels:
      SB: [S, side, side bonded, side-bonded, side bonding]
      U: [UW, U-jacket, U-wrap, U-shaped, U-jacketed]
      FW: [W, F, wrap, wrapped, full wrap, fully wrapped, complete wrap]
  Vf:
    meaning: shear carried by the FRP, as the gain over a control beam
    unit: kN
    role: target
    headers: [V_f, "Vf,test", "Vf,exp", Vfrp, FRP contribution]
    possible: {above: 0, max: 20000}
    usual: {max: 800}
identities:
  - {column: rho_f, equals: 2 * tf * wf_sf / bw}
constraints:
  - column: Vf
    holds: Vf * 1000 <= 2 * tf * wf_sf * ffu * d * (2.5 * sin(radians(alpha)) + cos(radians(alpha)))
    why: the FRP ruptures at that shear, even across a crack as flat as 1 in 2.5
    severity: warning
  - column: Vf
    holds: Vf * 1000 <= 0.5 * fc * bw * d
    why: the web crushes at that shear
    severity: warning
model:
  transform: log
  scale: sqrt(fc) * bw * d / 1000
  derived: {Ef_rho_f: Ef * rho_f}
  covariates: {bw: log, d: log, fc: log, Ef: log, rho_f: log, a_d: linear, rho_sv: linear, alpha: linear, config: linear}
  ratio_screen: 5
  equations: {aci-440: {}, fib-14: {}, chen-teng: {}}
