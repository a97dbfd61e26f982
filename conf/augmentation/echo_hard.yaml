defaults:
  - echo

gentle: 0.35
hard: 0.4
