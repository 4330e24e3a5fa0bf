# yaml-language-server: $schema=../schemas/rules.schema.json
format: 1
schema: frp-shear
source:
  name: yang-shear
  citation: shear_database.mat of the GitHub repository cedavidyang/FRP_reliability
missing: [NA]
study:
  from: Reference
  aliases:  # the same programme, cited otherwise in another block
    Beber et al. 2005: Beber and Campos Filho 2005
    Grande and Rasulo 2009: Grande et al. 2009
    Khallifa and Nanni 2000: Khalifa and Nanni 2000
    Monti and Loitta 2007: Monti and Liotta 2007
specimen: {from: Specimens}
ignore: [unnamed column left of Reference]  # a serial number that restarts
# The sheet states few units. Those here are inferred from the values.
columns:
  bw: {from: bw}
  d: {from: d}
  a_d: {from: s/d}
  fc: {from: f'c}
  rho_sv: {from: rs%, unit: "%"}
  fyv: {from: fy}
  Ef: {from: Ef}
  ffu: {from: ff}
  tf: {from: tf}
  wf: {from: Wf, unit: mm}
  sf: {from: Sf, unit: mm}
  wf_sf: {formula: wf / sf}
  rho_f: {formula: 2 * tf * wf_sf / bw}
  alpha: {from: b}
  # The headers Configuration and Form are the wrong way round.
  config: {from: Form, codes: {Side: SB, W: FW}}
  form: {from: Configuration}
  Vf: {from: "Vf,test", missing: [0]}
  h: {from: h, unit: mm}
  dfrp: {from: dfrp, unit: mm}
  dfrp_t: {from: "dfrp,t", unit: mm}
  hfe: {from: "hf,e", unit: mm}
  section: {from: Section, codes: {Rec.: R}}
  shear_span: {from: s, unit: mm}
  stirrup_surface: {from: Bar typea}
  stirrup_diameter: {from: D, unit: mm}
  stirrup_spacing: {from: Ss, unit: mm}
  Es: {from: Es, unit: MPa}
  fibre: {from: FRP type}
  crack_angle: {from: q, unit: deg}
  V_total: {from: "Vtotal,test", unit: kN}
reconcile:
  - when: Vf is null
    exclude: true
    why: the FRP's share of the shear was not measured (NA or 0)
  - when: wf = 1
    set: {wf_sf: wf / sf, wf: null, sf: null}
    why: a width of 1 marks a continuous sheet, not a 1 mm strip
  - when: rho_sv is null and (stirrup_surface is null or stirrup_diameter is null or stirrup_diameter = 0)
    set: {rho_sv: 0}
    why: a beam with no stirrups has a blank stirrup ratio
  - when: rho_sv = 0
    set: {fyv: 0}
    why: a beam with no stirrups has no stirrup strength
decisions:
  - study: Diagana et al. 2003
    specimen: PU1
    column: rho_sv
    was: "`"
    now: 0.144997
    why: a stray key; two 6 mm legs at 300 mm in a 130 mm web, as in the rest of the series
table:
  sheet: database
  header_text: [Concrete strength, f'c]
  # Each block is cited once, usually in its middle. The blocks are model-labelled from the sheet alone.
  identify_by: [Specimens, s]
  members:
    - Uji 1992: "5 | 425; 6 | 425; 7 | 425"
    - Al-Sulaimani et al. 1994: "SO; SP; WO; WP"
    - Sato et al. 1996: "S2 | 700; S4"
    - Kage et al. 1997: "SB1310; SB1210; SB1214; SB1218"
    - Mitsui et al. 1998: "A1; B1; C1 | 250; D1; E1; F1"
    - Triantafillou 1998: "S1a; S1b; S1(45); S2a; S2b; S2(45); S3a; S3b; S3(45)"
    - Chaallal et al. 1998: "RS90; RS135"
    - Kachlakev and Barnes 1999: "C1, 1-layer; C1, 2-layer; C1, 3-layer"
    - Taljsten and Elfgren 2000: "SR1 | 1610; SR2 | 1196"
    - Khalifa and Nanni 2000: BT5
    - Pellegrino and Modena 2002: "TR30C2; TR30C3; TR30C4; TR30D10; TR30D2; TR30D20; TR30D4; TR30D40"
    - Zhang and Hsu 2005: "Z4-90; Z4-45; Z6-90"
    - Grande and Rasulo 2009: "RS2Sa; RS3Sa; RS3Sb; RS4Sb"
    - Sundarraja and Rajamohan 2008: "V3; V4"
    - Kim et al. 2008: "CP2-1DS; CP3-1VS"
    - Monti and Loitta 2007: SF90
    - Corolin and Taljsten 2005: "290a; 290b; 345; 290; 390"
    - Beber and Campos Filho 2005: "V9_A; V9_B; V21_A; V12_B; V14_B; V13_A; V13_B; V14_A; V15_A; V20_B; V22_B; V21_B; V22_A"
    - Taljsten 2003: "RC1; C1 | 1250; C2; C3 | 1250; C5 | 1250"
    - Park et al. 2001: "3 | 510; 5 | 810"
    - Dash 2009: "S2 | 667"
    - Berset 1992: "3 | 300; 4 | 300"
    - Kamiiharako et al. 1999: "4 | 1000; 5 | 1000"
    - Taljsten 1997: "S2 | 1200; S3 | 1200; SR1 | 1600; SR2 | 1200"
    - Panda et al. 2013: "S0-1L-SZ-S-90; S200-1L-SZ-S-90; S300-1L-SZ-S-90"
    - Mostofinejad et al. 2013: "IIVSUA55; IIIVSUA55; IVVWUA60; IVVSUA60; IVVWUA80; IVVSUA80; IVVWLA80; IVVSLA80"
    - Ebead and Saeed 2013: "G1-B-4W-V; G2-B-8N-V; G2-B-6N-V; G3-B-8N-I; G3-B-6N-I; G4-B-6N-V-S"
    - Alsayed and Siddiqui et al. 2013: "BSV-1; BSV-2; BSI-1; BSI-2"
    - Ahmad et al. 2013: "D2; D3; D4"
    - Etman 2012: "TSCV; TSCI"
    - Panda et al. 2011: "S0-1L-CT-S-90; S0-2L-CT-S-90; S0-3L-CT-S-90; S300-1L-CT-S-90; S300-2L-CT-S-90; S300-3L-CT-S-90; S200-1L-CT-S-90; S200-2L-CT-S-90; S200-3L-CT-S-90"
    - Lim 2010: "SCF-12.5-NO; SCF-15-NO; SCF-25-NO; SCF-25-A; SCF-25-B"
    - Bukhari et al. 2010: "C3 | 762; C4; C6; D6"
    - Khallifa and Nanni 2000: "BT2; BT3; BT4"
    - Khallifa and Nanni 2002: "SO3-2; SO4-2; SO3-3; SO3-4; SO4-3"
    - Diagana et al. 2003: "PU1; PU2; PU3; PU4"
    - Monti and Liotta 2007: "US60; UF90"
    - Matthys 2000: "BS5 | 1250"
    - Pellegrino and Modena 2006: "A-U1-C-17; A-U2-C-17; A-U1-C-20; A-U2-C-20; A-U1-S-17; A-U1-S-20"
    - Sato et al. 1996: "S3 | 700; S5"
    - Sato et al. 1997: No.2
    - Malek and Saadatmanesh 1998: IIGu
    - Khallifa et al. 1999: "CO2; CO3"
    - Hatchinson and Rizkalla 1999: S-Diag-CL
    - Rizzo and Lorenzis 2009: UW 90
    - Barros and Dias 2006: "A10_M; A12_M"
    - Dias and Barros 2010: "2S-M; 2S-M(1); 2S-M(2)"
    - Feng et al. 2004: "SB1-3; SB1-4; SB1-5; SB1-6; SB1-9; SB1-10; SB2-3; SB3-2"
    - Beber and Campos Filho 2005: "V10_A; V10_B; V17_A; V11_A; V11_B; V17_B; V19_A; V19_B; V15_B; V16_B"
    - Deniaud and Cheng 2001: "T6NS-C45; T6S4-C90; T6S4-G45"
    - Adhikary et al. 2004: "C-1; A-1"
    - Panda et al. 2013: "S0-1L-SZ-U-90; S200-1L-SZ-U-90; S300-1L-SZ-U-90"
    - Koutas and Triantafillou 2013: U2C
    - Godat and Chaallal 2013: "LSB-140-1L; LSB-140-2L; LSB-203-1L; LSB-203-2L; LSB-203-3L; LSB-406-1L; LSB-406-2L; LSB-610-1L; LSB-610-2L; LSB-610-3L"
    - Bae and Belarbi 2013: "RC-8-S90-NA; RC-12-S90-NA; RC-12-S45-NA"
    - Alzate et al. 2013: "U90C5-a-long; U90C5-a-short; U90C5-b-long; U90C5-b-short; U90S5-a-long; U90S5-a-short; U90S5-b-long; U90S5-b-short; U45S5-long; U45S5-short; U90C3-a-long; U90C3-a-short; U90C3-b-long; U90C3-b-short; U90S3-a-long; U90S3-a-short; U90S3-b-long; U90S3-b-short; U90S3-c-long; U90S3-c-short; U45S3-a-long; U45S3-a-short; U45S3-b-long; U45S3-b-short"
    - Morsy et al. 2012: EB
    - Mofidi et al. 2012: S3-EB-NA
    - Higgins et al. 2012: "RIT12; RIT18; RT18"
    - Mofidi and Chaallal 2011: "S0-0.12R; S0-0.17R1; S0-0.17R2; S0-0.20R1; S0-0.20R2; S0-0.23R; S0-0.33R; S0-0.66R; S1-0.17R1; S1-0.17R2; S1-0.23R; S1-0.33R"
    - El-Ghandour 2011: B2S
    - Park et al. 2001: "2 | 493.95; 3 | 493.95"
    - Abdel et al. 2003: "B15; B16"
    - Barros et al. 2007: "B10-M; B12-M"
    - Bae et.al. 2012: "S-Str; M-Str; L-Str"
    - Mofidi and Chaallal 2014a: "NR-ST-LF; NR-ST-HF; NR-SH"
    - Mofidi and Chaallal 2014b: "NT-ST-35; NT-ST-50; NT-ST-60; NT-ST-61; NT-ST-70; NT-SH-100; NT-SH-200"
    - Taerwe et al. 1997: "BS2; BS5 | 1251.6; BS6"
    - Norris et al. 1997: "IE; IIE"
    - Wu et al. 2000: "SL9; SL10; SL11"
    - Chaallal et.al. 2002: "G5.5-1L; G5.5-2L; G8-1L; G8-2L; G8-3L; G16-1L; G16-2L; G24-1L; G24-2L; G24-3L"
    - Tan and Ye 2003: "S-CU-2-1; S-GU-1-1; S-GU-2-1a; S-GU-2-2; S-GU-2-3; S-GU-2-1b; S-GU-3-1"
    - Ozden et al. 2014: "FBwoA-CFRP; FBwoA-Hi-CFRP; FBwoA-GFRP"
    - Diagana et al. 2003: "PC1; PC2; PC3; PC4"
    - Adhikary et al. 2004: "C-2; C-3; C-4; A-2; A-3; A-4"
    - Corolin and Taljsten 2005: "245W; 290W; 290WR"
    - Monti and Liotta 2007: W45+
    - Leung et al. 2007: "SB-F1; SB-F2; MB-F1; MB-F2; LB-F1; LB-F2"
    - Ianniruberto et al. 2004: "ST1b; ST2b; ST3a; ST3b"
    - Alzate et al. 2009: "V4L; V4C; V6L; V6C"
    - Melo et al. 2006: "6 | 1070; 7 | 1070; 8 | 1070"
    - Miyauchi et al. 1997: "AN-1/5Z-3; AN-1/2Z-3; AS150-1/5Z-2.7S; AN-1/5Z-2.4; AN-1/5Z-1.8; CN-1/2Z-2"
    - Umezu et al. 1997: "AS1; AS2; AS3; CS1; CS2; CS3; AB1; AB2; AB3; AB4; AB5; AB8; AB9; AB10; AB11"
    - Taerwe et al. 1997: "BS7 | 1248.2"
    - Alzate et al. 2013: "W90S3-a-long; W90S3-a-short; W90S3-b-long; W90S3-b-short"
    - Lee et al. 2012: "C1 | 1200; G1; G2; G3; G4; GS1; GS1a; GS3; GS5"
    - Uji 1992: "3 | 425"
    - Kamiharako et al. 1997: "2 | 1000; 7 | 1002; 3 | 1000; 8 | 1002"
    - Beber et al. 2005: "V12_A; V18_A; V20_A"
    - Teng et al. 2009: BDF-00
    - Bukhari et al. 2010: "C5 | 838.38"
    - Godat et al. 2010: W7
    - Matthys 2000: "BS7 | 1184"
    - Cao et.al. 2005: "A2; A3; A5"
    - Teng et al. 2009: "BDF-R6; BDF-R8"
    - Grande et al. 2009: RS2Wa
