"""Heads: scikit-learn classifiers of feature vectors, their search, and how they are stored."""
