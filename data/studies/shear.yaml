# yaml-language-server: $schema=../../schemas/study.schema.json
format: 1
title: Shear strengthening across two synthetic databases
sources:
  - {file: ../shear-a.xlsx, rules: shear-a, quarantine: true}
  - {file: ../shear-b.csv, rules: shear-b, quarantine: true}
compare_raw: true
evaluate:
  learners: [power-law, ridge, svr, mlp, forest, xgboost, xgboost-monotone, hierarchical, recommended, aci-440, fib-14, chen-teng]
fit:
  - {learner: hierarchical, explain: false}
  - {learner: xgboost}
  - {learner: recommended}
publish: {}
