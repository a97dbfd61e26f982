# Each lead's typical beat is shifted, stretched and scaled.
_target_: cardio_dl.ecg.signals.beat_network.BeatAugmentation
jitter: 0.45  # the deviation of the noise on the weighted rhythm features
gain: 0.15    # and that of each lead's log gain
missing: 0.0  # the share of leads that is left out
