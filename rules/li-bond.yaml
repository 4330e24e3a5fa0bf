# yaml-language-server: $schema=../schemas/rules.schema.json
format: 1
schema: frp-bond
source:
  name: Li
  citation: li.xlsx, from github.com/GuiqianLi/Predictor-of-FRP-concrete-bond-strength

# The sheet states no units. Its Kf, bf/bc, Af and Df follow from these columns, and are kept but not modelled.
columns:
  Ef: {from: Ef, unit: GPa}
  L: {from: lf, unit: mm}

# Nothing names the study. These groups are the audit's inference from the values, and only a stand-in.
table:
  sheet: Sheet1
  header: 1
  studies:
    2-4: inferred group 1
    5: inferred group 2
    6-15: inferred group 3
    16-30: inferred group 4
    31-33: inferred group 5
    34-35: inferred group 6
    36-38: inferred group 7
    39-42: inferred group 8
    43-73: inferred group 9
    74-76: inferred group 10
    77-88: inferred group 11
    89-93: inferred group 12
    94-108: inferred group 13
    109-130: inferred group 14
    131-148: inferred group 15
    149-164: inferred group 16
    165-167: inferred group 17
    168: inferred group 18
    169: inferred group 19
    170-172: inferred group 20
    173-175: inferred group 21
    176-196: inferred group 22
    197-210: inferred group 23
    211-212: inferred group 24
    213-236: inferred group 25
    237-238: inferred group 26
    239-274: inferred group 27
    275-276: inferred group 28
    277: inferred group 29
    278-283: inferred group 30
    284: inferred group 31
    285-319: inferred group 32
    320-333: inferred group 33
    334-336: inferred group 34
    337-341: inferred group 35
    342-344: inferred group 36
    345-353: inferred group 37
    354-364: inferred group 38
    365-383: inferred group 39
    384-407: inferred group 40
    408-412: inferred group 41
    413-418: inferred group 42
    419-448: inferred group 43
    449-472: inferred group 44
    473-482: inferred group 45
    483-583: inferred group 46
    584-589: inferred group 47
    590-593: inferred group 48
    594-599: inferred group 49
    600-602: inferred group 50
    603-605: inferred group 51
    606-608: inferred group 52
    609-611: inferred group 53
    612-617: inferred group 54
    618-623: inferred group 55
    624-638: inferred group 56
    639-695: inferred group 57
    696-712: inferred group 58
    713-719: inferred group 59
    720-741: inferred group 60
    742-750: inferred group 61
    751-754: inferred group 62
    755-758: inferred group 63
    759-763: inferred group 64
    764-767: inferred group 65
    768-776: inferred group 66
    777-780: inferred group 67
    781-784: inferred group 68
    785-789: inferred group 69
    790-793: inferred group 70
    794-802: inferred group 71
    803-806: inferred group 72
    807-810: inferred group 73
    811-816: inferred group 74
    817-826: inferred group 75
    827-834: inferred group 76
    835-876: inferred group 77
    877-886: inferred group 78
    887-911: inferred group 79
    912-922: inferred group 80
    923-962: inferred group 81
    963-1006: inferred group 82
    1007-1023: inferred group 83
    1024-1039: inferred group 84
    1040-1089: inferred group 85
    1090-1097: inferred group 86
    1098-1103: inferred group 87
    1104-1107: inferred group 88
    1108-1117: inferred group 89
    1118-1123: inferred group 90
    1124-1131: inferred group 91
    1132-1139: inferred group 92
    1140-1145: inferred group 93
    1146-1155: inferred group 94
    1156-1164: inferred group 95
    1165-1188: inferred group 96
    1189-1198: inferred group 97
    1199-1206: inferred group 98
    1207-1215: inferred group 99
    1216-1224: inferred group 100
    1225-1228: inferred group 101
    1229-1230: inferred group 102
    1231-1234: inferred group 103
    1235-1236: inferred group 104
    1237-1238: inferred group 105
    1239-1242: inferred group 106
    1243-1246: inferred group 107
    1247-1252: inferred group 108
    1253-1262: inferred group 109
    1263-1276: inferred group 110
    1277-1278: inferred group 111
    1279-1286: inferred group 112
    1287-1292: inferred group 113
    1293-1298: inferred group 114
    1299-1305: inferred group 115
    1306-1309: inferred group 116
    1310-1313: inferred group 117
    1314-1322: inferred group 118
    1323-1333: inferred group 119
    1334-1353: inferred group 120
    1354-1359: inferred group 121
    1360-1375: inferred group 122
    1376-1408: inferred group 123
    1409-1419: inferred group 124
    1420-1432: inferred group 125
    1433-1454: inferred group 126
    1455-1470: inferred group 127
    1471-1478: inferred group 128
    1479-1488: inferred group 129
    1489-1504: inferred group 130
    1505-1515: inferred group 131
    1516-1523: inferred group 132
    1524-1540: inferred group 133
