# The small network of ecg_traces, on the twelve typical beats and the measurements.
width: 24  # values that describe a lead
dropout: 0.2
epochs: 25
batch_size: 64
learning_rate: 3e-3
weight_decay: 0.1
balance: halfway  # none, oversample, undersample
validation: 0.15  # with use=network only; otherwise the head gives the inner score
