"""How the wall moves: each method's features."""
