defaults:
  - ecg_phantom

printed: false
