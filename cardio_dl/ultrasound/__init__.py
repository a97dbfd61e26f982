"""The sector and the scan, which echo and Doppler share."""
