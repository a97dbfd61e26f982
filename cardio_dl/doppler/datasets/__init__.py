"""Users' Doppler clips, and the phantom."""
