"""Files to arrays: video, DICOM, NIfTI, images and tables."""
