# Training curves always go to logs/ in the run's folder.
name: csv
