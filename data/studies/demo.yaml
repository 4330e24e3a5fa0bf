# yaml-language-server: $schema=../../schemas/study.schema.json
format: 1
title: A quick study of two synthetic databases
sources:
  - {file: ../shear-a.xlsx, rules: shear-a, quarantine: true}
  - {file: ../shear-b.csv, rules: shear-b, quarantine: true, papers: ../papers}
compare_raw: true
evaluate:
  learners: [power-law, ridge, svr, aci-440, fib-14]
  folds: 3
fit:
  - {learner: hierarchical}
publish: {}
