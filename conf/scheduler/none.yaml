# A constant rate.
_target_: null
