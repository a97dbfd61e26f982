defaults:
  - echo

gentle: 0.75
