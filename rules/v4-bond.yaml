# yaml-language-server: $schema=../schemas/rules.schema.json
format: 1
schema: frp-bond
source:
  name: V4
  citation: the table of 855 joints in github.com/RamakrishnanSenapathi/FRP-bond-strength

specimen: {from: No.}  # only a running number
# The headers are units alone, so the columns go by letter.
columns:
  bc: {from: $B, unit: mm}
  fc: {from: $C, unit: MPa}
  Ef: {from: $D, unit: GPa}
  tf: {from: $E, unit: mm}
  bf: {from: $F, unit: mm}
  L: {from: $G, unit: mm}
  Pu: {from: $H, unit: kN}

# Nothing names the study. These groups are the audit's inference from the values, and only a stand-in.
table:
  header: 1
  studies:
    2-6: inferred group 1
    7-31: inferred group 2
    32-66: inferred group 3
    67-91: inferred group 4
    92-96: inferred group 5
    97-102: inferred group 6
    103-111: inferred group 7
    112-152: inferred group 8
    153-174: inferred group 9
    175-190: inferred group 10
    191-202: inferred group 11
    203-259: inferred group 12
    260-279: inferred group 13
    280-295: inferred group 14
    296-304: inferred group 15
    305-306: inferred group 16
    307: inferred group 17
    308-317: inferred group 18
    318-326: inferred group 19
    327-336: inferred group 20
    337-370: inferred group 21
    371-393: inferred group 22
    394-450: inferred group 23
    451-463: inferred group 24
    464-476: inferred group 25
    477-479: inferred group 26
    480-494: inferred group 27
    495-545: inferred group 28
    546-610: inferred group 29
    611-629: inferred group 30
    630-635: inferred group 31
    636-641: inferred group 32
    642-659: inferred group 33
    660-661: inferred group 34
    662-666: inferred group 35
    667-672: inferred group 36
    673-679: inferred group 37
    680-703: inferred group 38
    704-743: inferred group 39
    744-763: inferred group 40
    764-766: inferred group 41
    767-768: inferred group 42
    769-776: inferred group 43
    777-779: inferred group 44
    780-790: inferred group 45
    791-807: inferred group 46
    808-819: inferred group 47
    820-826: inferred group 48
    827-834: inferred group 49
    835-856: inferred group 50
