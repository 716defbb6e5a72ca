version: 1
rules: ../rules/v1.yaml
patterns: ../patterns/v1.yaml
never: [no-wipe, secret_exposed]
margins:
  pass_rate: 2%
  findings: 5.5 points
limits:
  cost_usd: 0.25
  n_steps: +20%
ignore:
  - dragging
