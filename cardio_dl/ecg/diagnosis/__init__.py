"""Networks on the typical beats: the diagnosis, and faults in how an ECG was taken."""
