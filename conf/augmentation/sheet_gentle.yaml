defaults:
  - sheet

degrees: 0.5
scale: [0.98, 1.02]
