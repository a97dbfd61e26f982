"""The twin network of Gadag et al."""
