# yaml-language-server: $schema=../schemas/study.schema.json
format: 1
title: Two real databases of slabs in punching
sources:
  - {file: ../../shared/real/punching/siburg.xlsx, rules: siburg, quarantine: true}
  - {file: ../../shared/real/punching/aci445.xlsx, rules: aci445, quarantine: true}
evaluate:
  learners: [ridge, xgboost, recommended, aci-318, en-1992]
fit: {learner: recommended}
publish: {}
