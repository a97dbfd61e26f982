"""Cohorts, splits, phantoms and DataModules."""
