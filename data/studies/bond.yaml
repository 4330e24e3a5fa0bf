# yaml-language-server: $schema=../../schemas/study.schema.json
format: 1
title: Bond strength by Bayesian tuning and SHAP, on a synthetic database
sources:
  - {file: ../bond.csv, rules: bond}
evaluate:
  learners: [svr, gp, tree, xgboost, ridge, power-law, moghaddas]
  regimes: [holdout]
  tuning: bayes
  repeats: 5
fit: {learner: xgboost, tuning: bayes}
publish: {}
